local helpers = require "helpers"
local onset = require "onset"

local fails = helpers.fails

describe("onset.array", function()
  it("acts as a list", function()
    local array, seen = onset.array { 4, 5, 6 }, {}
    array[2] = 50
    for i, x in ipairs(array) do
      seen[i] = x
    end
    assert.are.same({ 4, 50, 6 }, seen)
    assert.are.same({ 3, nil, nil }, { #array, array[0], array[4] })
    assert.are.equal("array(3) {4, 50, 6}", tostring(array))
    fails(function() array[4] = 1 end, "outside")
    fails(function() array[1] = "7" end, "expected a number")
  end)

  it("has rows that are views, and outlive their array", function()
    local rows = onset.array { { 1, 2 }, { 3, 4 } }
    local row = rows[2]
    row[1], rows[1] = 30, { 10, 20 }
    assert.are.same({ { 10, 20 }, { 30, 4 } }, rows:totable())
    assert.are.same({ 20, 4 }, rows:column(2):totable())
    rows = nil -- luacheck: ignore 311
    collectgarbage()
    assert.are.same({ 30, 4 }, row:totable())
  end)

  it("is a copy of another", function()
    local first = onset.array { 1 }
    onset.array(first)[1] = 2
    assert.are.equal(1, first[1])
  end)

  it("does arithmetic", function()
    local a = onset.array { 1, 2, 4 }
    assert.are.same({ 3, 6, 12 }, (a + 2 * a):totable())
    assert.are.same({ 3, 0, -3 }, (4 / a - a):totable())
    assert.are.same({ -1, -4, -16 }, (-a ^ 2):totable())
    assert.are.same({ 1, 1, 2 }, (a % 2 + a // 2):totable())
    assert.are.same({ 2, 3, 5 }, (a + { 1, 1, 1 }):totable())
    fails(function() return a + onset.array { 1 } end, "differ in shape")
    fails(function() return a + "x" end, "arithmetic")
  end)

  it("has summaries that skip missing values", function()
    local a = onset.array { 1e9 + 3, onset.missing, 1e9 + 1, 1e9 + 2 }
    assert.are.same(
      { 1e9 + 2, 1, 1e9 + 1, 1e9 + 3, 1 },
      { a:mean(), a:sd(), a:min(), a:max(), a:count_missing() }
    )
    assert.are.same({ 1, 2, 3 }, (a:sorted() - 1e9):totable())
  end)

  it("gathers, orders, maps and takes products", function()
    local a, rows = onset.array { 3, onset.missing, -1, 2 }, onset.array { { 1, 2 }, { 3, 4 } }
    assert.are.same({ 3, 4, 1 }, a:order():totable())
    assert.are.same({ -1, 2, 3 }, a[a:order()]:totable())
    assert.are.same({ 3, 1, 2 }, a:present():map(math.abs):totable())
    assert.are.same({ 21, 43 }, rows:dot({ 1, 10 }):totable())
    assert.are.equal(-2, rows:flat():dot { 1, -1, 1, -1 })
    fails(function() return a[{ 1, 5 }] end, "5")
  end)

  it("names a bad element", function()
    fails(function() onset.array { 1, "2" } end, helpers.HERE, "element 2", 'the string "2"')
    fails(function() onset.array { { 1, 2 }, { 3 } } end, "element 2", "a row of 1")
    fails(function() onset.array { [1] = 1, [2] = 2, [4] = 4 } end, "element 3", "nil")
    fails(function() onset.array { flow = { 1, 2 } } end, "expected a list")
  end)
end)
