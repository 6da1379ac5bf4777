local examples = require "examples"
local helpers = require "helpers"
local onset = require "onset"

local dist, fails = onset.dist, helpers.fails

local function svg(draw)
  local folder <close> = helpers.folder()
  draw(folder.path .. "/plot.svg")
  return helpers.read(folder.path .. "/plot.svg")
end

local function shows(picture, ...)
  for _, text in ipairs { ... } do
    assert(picture:find(text, 1, true), "the plot lacks " .. text)
  end
end

describe("a plot", function()
  it("takes its format from the extension, or goes to the terminal", function()
    local folder <close> = helpers.folder()
    for extension, signature in pairs { svg = "<?xml", PNG = "\x89PNG", pdf = "%PDF" } do
      local path = folder.path .. "/| odd `name`." .. extension
      onset.plot { y = { 1, 3, onset.missing, 2 }, path = path }
      assert.are.equal(signature, helpers.read(path):sub(1, #signature))
    end
    assert.matches(
      "height.*%*%*",
      (helpers.shell "ONSET -e 'onset.plot { y = { 1, 3, 2 }, title = \"height\" }'")
    )
    fails(function() onset.plot { y = { 1 }, path = "plot.bmp" } end, ".svg, .png or .pdf")
  end)

  it("keeps a user's text as text", function()
    local title = "`echo run` \"a\" 'b' $x @y _1^2 {z} \\n 100% é<script>"
    local picture = svg(
      function(path)
        onset.plot { y = { [title] = { 1, 2 } }, title = title .. "\nline", path = path }
      end
    )
    shows(picture, "`echo run` \"a\" 'b' $x @y _1^2 {z} \\n 100% é&lt;script> line")
    assert.is_nil(picture:find "<script>")
  end)

  it("of a long series keeps its spike", function()
    local y = dist.normal(0, 1):draw(100000, { seed = 1 })
    y[77777] = 500
    local picture = svg(function(path) onset.plot { y = y, path = path } end)
    shows(picture, ">500<")
    assert.is_true(#picture < 200000)
  end)

  it("comes in each kind", function()
    for _, kind in ipairs { "line", "points", "scatter", "steps", "bars", "histogram" } do
      shows(
        svg(
          function(path)
            onset.plot { x = { 1, 2, 4 }, y = { 5, 5, 5 }, kind = kind, ylabel = kind, path = path }
          end
        ),
        kind
      )
    end
    fails(function() onset.plot { x = { 1 }, y = { 1, 2 } } end, "'x' has 1")
    fails(function() onset.plot { y = { onset.missing } } end, "no finite points")
    fails(function() onset.plot { y = {} } end, "no finite points")
  end)

  it("of a thousand values has twenty bins", function()
    local picture = svg(
      function(path)
        onset.plot {
          y = dist.uniform(0, 1):draw(1000, { seed = 1 }),
          kind = "histogram",
          path = path,
        }
      end
    )
    assert.are.equal(20, select(2, picture:gsub("<polygon fill = 'rgb%(  0, 114, 178%)'", "")))
  end)

  it("of studies shows delay or time against false alarms", function()
    local study = onset.simulate {
      detector = onset.detector(examples.rbm),
      alpha = { 0.1, 0.5 },
      runs = 100,
      seed = 1,
    }
    local both = onset.compare { first = study, second = study }
    shows(
      svg(function(path) both:plot(path) end),
      "first",
      "second",
      "average delay",
      "probability of a false alarm",
      "fill-opacity"
    )
    shows(svg(function(path) study:plot(path, { kind = "time" }) end), "time for one run")
    local open = onset.simulate {
      detector = onset.detector { before = dist.normal(0), after = dist.normal(1) },
      arl = { 10, 50 },
      runs = 50,
    }
    shows(svg(function(path) open:plot(path) end), "mean time to a false alarm")
    fails(function() onset.compare({ a = study, b = open }):plot() end, "'pfa'")
  end)

  it("of a model is a curve, bars or contours", function()
    shows(svg(function(path) dist.gamma(2, 1):plot(path) end), "density", "gamma")
    shows(svg(function(path) dist.poisson(3):plot(path) end), "probability")
    shows(svg(function(path) examples.quartic.after:plot(path) end), "x[2]", "99% of the mass")
    shows(svg(function(path) examples.rbm.after:plot(path) end), "mean of x[i]")
  end)

  it("of a run shows the data, the statistic, the threshold and the alarm", function()
    local detector = onset.detector {
      before = dist.normal(0),
      after = dist.normal(1),
      change = onset.change.uniform(2, 4),
    }
    local series = { 0, onset.missing, -1, 0, 0, 3 }
    shows(
      svg(function(path) detector:run(series):plot(path) end),
      "log odds",
      "threshold",
      "alarm",
      "estimated change"
    )
    shows(
      svg(function(path)
        detector:run(function(t) return series[t] end):plot(path)
      end),
      "alarm"
    )
    detector:reset()
    shows(
      svg(
        function(path)
          detector:plot(series, path, { time = { 1901, 1902, 1903, 1904, 1905, 1906 } })
        end
      ),
      "1904"
    )
    assert.are.equal(0, detector.time)
  end)

  it(
    "names the package when gnuplot is absent",
    function()
      assert.matches(
        "gnuplot%-nox",
        (helpers.shell "PATH=/nowhere ONSET -e 'onset.plot { y = { 1, 2 } }'")
      )
    end
  )
end)
