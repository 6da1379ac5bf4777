local helpers = require "helpers"
local onset = require "onset"

local fails = helpers.fails

local function read(text, options)
  local folder <close> = helpers.folder()
  return onset.read_csv(helpers.write(folder.path .. "/data.csv", text), options)
end

--- Columns in order, with "?" for a missing cell.
local function contents(data)
  local columns = {}
  for j, name in ipairs(onset.columns(data)) do
    columns[j] = { name }
    for i, value in ipairs(data[name]) do
      columns[j][i + 1] = onset.is_missing(value) and "?" or value
    end
  end
  return columns
end

describe("onset.read_csv", function()
  local EXPECTED =
    { { "year", 1871, 1872, 1873 }, { "flow", 1.5, "?", -2e3 }, { "gauge", "a", "b c", "007" } }

  it("gives the same columns however the file was saved", function()
    for _, case in ipairs {
      { "year,flow,gauge\n1871,1.5,a\n1872,,b c\n1873,-2e3,007\n" },
      { '\u{feff}"year","flow","gauge"\r\n1871,"1.5","a"\r\n1872,NA,"b c"\r\n1873,-2000,007' },
      { "year,flow,gauge\n1871,1.5,a\n1872,,b c\n1873,-2e3,007\nTotal,-1998.5,\n,,\n,,\n" },
      { "year\tflow\tgauge\r1871\t1.5\ta\r1872\t\tb c\r1873\t-2000\t007\r\r" },
      { "\nyear; flow ;gauge;\n\n1871; 1.5; a;\n1872;nan;b c;\n1873;-2000;007;\n" },
      {
        "year;flow;gauge\n1871;1,5;a\n1872;-999;b c\n1873;-2000;007\n",
        { decimal = ",", missing = -999 },
      },
      {
        "The Nile\nyear|flow|gauge\n1871|1.5|a\n1872|-|b c\n1873|-2000|007\n",
        { skip = 1, delimiter = "|", missing = { "-" } },
      },
    } do
      assert.are.same(EXPECTED, contents(read(case[1], case[2])))
    end
  end)

  it(
    "keeps the gaps of a single column",
    function()
      assert.are.same({ { "x", 1, "?", "?", 4 } }, contents(read "x\r\n1\r\n\r\n\r\n4\r\n\r\n"))
    end
  )

  it("reads other encodings when told", function()
    assert.are.same({ { "é", 1 } }, contents(read("\xe9\n1\n", { encoding = "latin1" })))
    fails(function() read "x\n1\n\xe9\n" end, "line 3", "'encoding'")
    fails(function() read("x", { encoding = "morse" }) end, "not known")
  end)

  it("names the line of what it cannot read", function()
    fails(function() read "a,b\r\n1,2\r\n3,oops\r\n5,6\r\n" end, "line 3", "column 'b'", '"oops"')
    fails(function() read "a\n1\n0x10\n" end, "line 3")
    fails(function() read "a;b\n1,5;2,5\n" end, "line 2", "'decimal'")
    fails(function() read 'a,b\n"x\ny",2\n3\n' end, "line 4", "fewer cells")
    fails(function() read "a,b\n1,2,3\n" end, "line 2", "more cells")
    fails(function() read 'a,b\n1,"2\n3,4\n' end, "line 2", "quote")
    fails(function() read "1,2\n3,4\n" end, "add a header")
    fails(function() read "a;b\n1;1.120\n2;963\n" end, "1.120", "decimal = '.'")
    fails(function() read "a,a\n1,2\n" end, "two columns")
    fails(function() read "" end, "empty")
    fails(function() onset.read_csv "no/such.csv" end, helpers.HERE, "no/such.csv")
  end)
end)

describe("onset.write_csv", function()
  it("writes what read_csv reads back exactly, and no formulas", function()
    local folder <close> = helpers.folder()
    local path = folder.path .. "/out.csv"
    local data = {
      ["=name"] = { "=1+1", 'say "hi", twice', "-x", " padded\nline" },
      x = onset.array { 0.1, 1 / 3, onset.missing, -math.huge },
    }
    onset.write_csv(path, data)
    assert.matches("^'=name,x\n'=1%+1,0.1\n", helpers.read(path))
    assert.are.same(contents(data), contents(onset.read_csv(path)))
    fails(function() onset.write_csv(path, { a = { 1 }, b = {} }) end, "rows")
  end)

  it("writes a study", function()
    local folder <close> = helpers.folder()
    local study = onset.simulate {
      detector = onset.detector(require("examples").rbm),
      alpha = { 0.1, 0.2 },
      runs = 50,
    }
    onset.write_csv(folder.path .. "/study.csv", study)
    assert.are.same(
      { study[1].add, study[2].add },
      onset.read_csv(folder.path .. "/study.csv").add:totable()
    )
  end)
end)
