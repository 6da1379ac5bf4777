local helpers = require "helpers"

local shell = helpers.shell

-- Runs that never end, on every thread.
local ENDLESS = "local n = onset.dist.normal "
  .. "onset.simulate { detector = onset.detector { before = n(0), after = n(1), threshold = 1e9 }, max_steps = 1e15 }"

--- A terminal session, in which each step waits until the output holds a text and then types.
local function session(steps)
  local folder <close> = helpers.folder()
  local lines = {}
  for i, step in ipairs(steps) do
    helpers.write(("%s/%d"):format(folder.path, i), step[2])
    lines[i] = ("for n in $(seq 600); do grep -qF -- '%s' out && break; sleep 0.05; done; sleep 0.2; cat %d"):format(
      step[1],
      i
    )
  end
  helpers.write(folder.path .. "/keys", table.concat(lines, "\n"))
  local command =
    'cd %s; : > out; sh keys | HOME=$PWD TERM=xterm timeout 100 script -qefc "exec ONSET" /dev/null > out'
  local _, status = shell(command:format(folder.path))
  return helpers.read(folder.path .. "/out"), status, helpers.read(folder.path .. "/.onset_history")
end

describe("the program", function()
  it("runs a script with its arguments, from any directory", function()
    local folder <close> = helpers.folder()
    helpers.write(folder.path .. "/mine.lua", "return 'beside'")
    local script = "print(require 'onset'.threads(), arg[0], arg[2], #arg, require 'mine', ...)"
    helpers.write(folder.path .. "/script.lua", script)
    assert.are.same(
      { ("3\t%s/script.lua\t-e\t2\tbeside\ta\t-e\n"):format(folder.path), 0 },
      { shell(("cd /; ONSET --threads 3 %s/script.lua a -e"):format(folder.path)) }
    )
    assert.are.same({ "7\n", 0 }, { shell "echo 'print(...)' | ONSET - 7" })
  end)

  it("exits with 1 for a failing script, and shows only the user's lines", function()
    local output, status = shell "ONSET -e 'local function f()\nonset.dist.normal(0, -1) end\nf()'"
    assert.are.equal(1, status)
    assert.matches(
      "^onset: %(command line%):2: dist.normal: [^\n]*\n  called from %(command line%):3\n$",
      output
    )
    assert.are.equal(1, select(2, shell "ONSET -e 'x = = 1'"))
  end)

  it("exits with 2 for bad usage", function()
    for _, arguments in ipairs { "--frobnicate", "-e", "--threads 0 -e ''", "no-such-script.lua" } do
      local output, status = shell("ONSET " .. arguments)
      assert.are.equal(2, status)
      assert.matches("Usage", output)
    end
  end)

  it("exits with 130 when a kernel, a callback or plain Lua is interrupted", function()
    for _, code in ipairs {
      ENDLESS,
      "onset.model { log_density = function() while os.time() do end end }:log_normalizer()",
      "local n, pool = onset.dist.normal, onset.pool { 1 } "
        .. "local function score() while os.time() do end end "
        .. "local d = onset.detector { before = n(0), after = n(1), score = score, threshold = 1 } "
        .. "onset.simulate { detector = d, before = pool, after = pool }",
      "while true do end",
    } do
      assert.are.same({ "onset: interrupted!\n", 130 }, {
        shell(("timeout --foreground --preserve-status -k 60 -s INT 1 ONSET -e '%s'"):format(code)),
      })
    end
  end)

  it("loads into a stock interpreter", function()
    local preload = os.getenv "ONSET_SANITIZE" == "ON"
        and "LD_PRELOAD=$(cc -print-file-name=libasan.so)"
      or ""
    local code =
      'print(require "onset".dist.normal(0, 2):gradient(4), (require "onset.models.quartic"))'
    local command = "LUA_CPATH=$(dirname ONSET)/?.so %s lua5.4 -e '%s'"
    assert.are.equal("-1.0\tquartic\n", (shell(command:format(preload, code))))
  end)
end)

describe("the REPL", function()
  it("shows values, continues unfinished lines, keeps locals and survives errors", function()
    local input = "local a = {\n1, b = 2 }\na\nerror 'oops'\n#a + 1, 'x'\nif a then"
    assert.are.equal(
      "{ 1, b = 2 }\ninput:1: oops\n2\tx\ninput:1: 'end' expected near <eof>\n",
      (shell(("ONSET <<'END'\n%s\nEND"):format(input)))
    )
  end)

  it("keeps a local apart from the global of that name, and reports a piped failure", function()
    local input =
      "local type <const> = 3 local error = 4\ntype + error, _G.type(1)\nlocal type\nonset.rng 'x'"
    local output, status = shell(("ONSET <<'END'\n%s\nEND"):format(input))
    assert.matches("^7\tnumber\n.*onset.rng: 'seed'", output)
    assert.are.equal(1, status)
  end)

  it("at a terminal shows progress, returns to the prompt on Ctrl-C, and keeps history", function()
    local output, status, history = session {
      { "> ", "kept = 6\r" .. "do " .. ENDLESS .. " end\r" },
      { "simulating [", "\3" },
      { "interrupted!", "if unfinished then\rabandoned" },
      { "abandoned", "\3" },
      { "abandoned", "\27[200~local many = 3500\r* 2\rkept * many\27[201~\r" },
      { "42000", "\4" },
    }
    assert.matches("simulating %[.*interrupted!.*42000", output)
    assert.are.equal(0, status)
    assert.matches("kept = 6", history)
  end)
end)

describe("the experiments", function()
  for name, expected in pairs {
    coal = {
      "early +3%.0%d+ +0%.00%d +3%.066.*disasters%[84%]",
      ("coal-%s.svg\n"):rep(9):format(
        "autocorrelation",
        "forest",
        "geweke",
        "histogram",
        "imputed",
        "predictive",
        "prior",
        "trace",
        "windows"
      ) .. "coal.svg\n",
    },
    gaussian = {
      "hyvarinen.*1000 runs.*log.*1000 runs.*after.mean",
      "gaussian-acceptance.svg\ngaussian-delay.svg\ngaussian-low-ess.svg\ngaussian-time.svg\n",
    },
    ising = {
      "hyvarinen.*after.coupling.*unknown coupling",
      "ising-delay.svg\nising-posterior.svg\n",
    },
    nile = { "compiled.*Alarm in 1902, for a change in 1899", "nile.svg\n" },
    quartic = {
      "hyvarinen.*1000 runs.*log.*1000 runs",
      "quartic-after.svg\nquartic-before.svg\nquartic-delay.svg\nquartic-time.svg\n",
    },
    rbm = { "hyvarinen.*1000 runs.*log.*1000 runs", "rbm-delay.svg\nrbm-time.svg\n" },
  } do
    it(name .. " runs and draws its plots", function()
      local folder <close> = helpers.folder()
      local output, status =
        shell(('root=$PWD; cd %s; ONSET "$root/experiments/%s.lua"'):format(folder.path, name))
      assert.are.equal(0, status)
      assert.matches(expected[1], output)
      assert.are.equal(expected[2], (shell("ls " .. folder.path)))
    end)
  end
end)
