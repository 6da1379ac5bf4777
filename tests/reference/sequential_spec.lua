-- Against the expected values in $ONSET_REFERENCE, which come from other programs.
local examples = require "examples"
local helpers = require "helpers"
local json = require "dkjson"
local onset = require "onset"

local close, log = helpers.close, math.log

local function expected(name)
  return json.decode(helpers.read(os.getenv "ONSET_REFERENCE" .. "/" .. name), 1, -math.huge)
end

local RUNS = 200000

for _, name in ipairs { "quartic", "rbm" } do
  describe(name, function()
    local reference, example = expected("sequential/expected.json")[name], examples[name]
    local function detector(options)
      options.before, options.after = example.before, example.after
      options.change = onset.change.geometric { lower = reference.lower, p = reference.p }
      return onset.detector(options)
    end
    local detectors = {
      log = detector { score = "log" },
      hyvarinen_fixed_scale = detector { scale = reference.fixed_scale },
      hyvarinen_unit_mean_scale = detector {},
    }

    it("has the normalisers and the scale", function()
      close(reference.log_normalizers[1], example.before:log_normalizer(), 1e-6)
      close(reference.log_normalizers[2], example.after:log_normalizer(), 1e-6)
      close(1, detectors.hyvarinen_unit_mean_scale.scale / reference.unit_mean_scale, 0.01)
    end)

    for score, log_odds in pairs(reference.log_odds) do
      it("has the log odds of " .. score, function()
        local statistics = detectors[score]:statistics(reference.stream)
        assert.are.equal(#log_odds, #statistics)
        for t, value in ipairs(log_odds) do
          close(value, statistics[t], 1e-6)
        end
      end)
    end

    for score, rows in pairs(reference.study) do
      it("has the study of " .. score, function()
        -- The reference's scale is itself an estimate, so its study is repeated at that value.
        local subject = score == "hyvarinen_unit_mean_scale"
            and detector { scale = reference.unit_mean_scale }
          or detectors[score]
        for _, row in ipairs(rows) do
          local found =
            onset.simulate({ detector = subject, alpha = row.alpha, runs = RUNS, seed = 1 })[1]
          close(row.pfa, found.pfa, 4 * math.sqrt(2) * found.pfa_se, "pfa at " .. row.alpha)
          close(
            row.add,
            found.add,
            4 * math.sqrt(row.add_se ^ 2 + found.add_se ^ 2),
            "add at " .. row.alpha
          )
        end
      end)
    end
  end)
end

describe("gaussian", function()
  local reference, example = expected("sequential/expected.json").gaussian, examples.gaussian

  for score, log_odds in pairs(reference.log_odds) do
    local function detector(particles, seed)
      return onset.detector {
        before = example.before,
        after = example.after,
        change = onset.change.geometric { lower = reference.lower, p = reference.p },
        score = score == "log" and score or nil,
        scale = score ~= "log" and reference.fixed_scale or nil,
        particles = particles,
        seed = seed,
      }
    end

    it("converges to the log odds of " .. score, function()
      for _, particles in ipairs { 100, 1000, 10000, 100000 } do
        local squares = 0
        for seed = 1, 4 do
          local gaps = detector(particles, seed):statistics(reference.stream)
            - onset.array(log_odds)
          squares = squares + (gaps ^ 2):mean() / 4
        end
        -- Plain Monte Carlo over the prior has an error of about 1 / sqrt(particles) here.
        close(0, math.sqrt(squares), 2 / math.sqrt(particles), particles .. " particles")
      end
    end)

    it("has the study of " .. score, function()
      local rows, alphas = reference.study[score], {}
      for i, row in ipairs(rows) do
        alphas[i] = row.alpha
      end
      local study = onset.simulate {
        detector = detector(),
        after = onset.dist.normal(2, 2),
        alpha = alphas,
        runs = 100000,
        seed = 1,
      }
      for i, row in ipairs(rows) do
        close(row.pfa, study[i].pfa, 4 * math.sqrt(2) * study[i].pfa_se, "pfa at " .. row.alpha)
        close(
          row.add,
          study[i].add,
          4 * math.sqrt(row.add_se ^ 2 + study[i].add_se ^ 2),
          "add at " .. row.alpha
        )
      end
    end)
  end
end)

describe("run lengths", function()
  local reference, normal = expected "segmentation/arl.json", onset.dist.normal

  local function check(detector, case, truths)
    local runs = math.min(2e8 // case.arl0, RUNS)
    for mean, length in pairs(case.arl1) do
      local options = {
        detector = detector,
        runs = runs,
        seed = 1,
        before = normal(0, 1),
        after = normal(tonumber(mean), 1),
      }
      local row = onset.simulate(truths and truths(options) or options)[1]
      close(case.arl0, row.arl, 4 * row.arl_se, "arl0")
      close(length, row.add, 4 * row.add_se, "arl1 at " .. mean)
    end
  end

  it("match for the one-sided CUSUM", function()
    for _, case in ipairs(reference.cusum_one_sided) do
      check(
        onset.detector {
          before = normal(0, 1),
          after = normal(2 * case.k, 1),
          threshold = 2 * case.k * case.h,
        },
        case
      )
    end
  end)

  it("match for the two-sided CUSUM, as a pair of detectors", function()
    for _, case in ipairs(reference.cusum_two_sided) do
      local function side(sign)
        return onset.detector {
          before = normal(0, 1),
          after = normal(sign * 2 * case.k, 1),
          threshold = 2 * case.k * case.h,
        }
      end
      local up, down = side(1), side(-1)
      local both = {
        update = function(_, x) return up:update(x) or down:update(x) end,
        reset = function() return up:reset(), down:reset() end,
      }
      check(both, case, function(options)
        options.runs = 5000
        return options
      end)
    end
  end)

  it("match for Shiryaev-Roberts", function()
    for _, case in ipairs(reference.shiryaev_roberts) do
      check(
        onset.detector {
          before = normal(0, 1),
          after = normal(case.delta, 1),
          rule = "shiryaev-roberts",
          threshold = log(case.A),
        },
        case
      )
    end
  end)

  it("give the calibrated thresholds", function()
    for _, case in ipairs(reference.thresholds) do
      for rule, threshold in pairs { cusum = case.cusum_h, ["shiryaev-roberts"] = log(case.sr_A) } do
        local detector = onset.detector {
          before = normal(0, 1),
          after = normal(1, 1),
          rule = rule,
          arl = case.arl0,
          calibrate = true,
        }
        -- The threshold is log(arl) plus a constant, and calibration makes at least 20,000 runs.
        close(threshold, detector.threshold, 4 / math.sqrt(20000), rule .. " at " .. case.arl0)
      end
    end
  end)
end)
