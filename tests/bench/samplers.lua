-- CmdStan and JAGS. Each runs four chains in turn, and gives the CPU seconds and the least bulk ESS.
local helpers = require "helpers"
local json = require "onset.json"
local onset = require "onset"

local samplers, stan = {}, os.getenv "ONSET_PEER_STAN" or ""

local function timed(command)
  local output, status =
    helpers.shell(("bash <<'END'\nTIMEFORMAT='%%3U %%3S'\ntime { %s; }\nEND"):format(command))
  assert(status == 0, output)
  local user, system = output:match "(%S+) (%S+)\n$"
  return user + system
end

local function least_ess(chains_by_name)
  local least = math.huge
  for _, chains in pairs(chains_by_name) do
    least = math.min(least, onset.diagnostics.ess_bulk(chains))
  end
  return least
end

samplers.has_stan = io.open(stan .. "/bin/cmdstan/makefile") ~= nil

local function stan_program(name)
  local program, source =
    stan .. "/models/" .. name, helpers.read("tests/bench/stan/" .. name .. ".stan")
  if not io.open(program) or helpers.read(program .. ".stan") ~= source then
    timed(("mkdir -p '%s/models'"):format(stan))
    helpers.write(program .. ".stan", source)
    timed(
      ("micromamba run -p '%s' make -C '%s/bin/cmdstan' STANCFLAGS=--O1 STAN_NO_RANGE_CHECKS=true '%s'"):format(
        stan,
        stan,
        program
      )
    )
  end
  return program
end

function samplers.stan(folder, name, data, metric, seed)
  local time = timed(
    (
      "'%s' sample num_chains=4 algorithm=hmc metric=%s data file=%s "
      .. "random seed=%d output refresh=0 file=%s/o.csv"
    ):format(
      stan_program(name),
      metric,
      helpers.write(folder .. "/data.json", json.encode(data)),
      seed,
      folder
    )
  )
  local chains = {}
  for k = 1, 4 do
    local text = helpers.read(("%s/o_%d.csv"):format(folder, k)):gsub("#[^\n]*\n", "")
    for column, draws in pairs(onset.read_csv(helpers.write(folder .. "/bare.csv", text))) do
      if not column:find "__$" then
        chains[column] = chains[column] or {}
        chains[column][k] = draws
      end
    end
  end
  return time, least_ess(chains)
end

local function in_r(value)
  if type(value) == "number" then return ("%.17g"):format(value) end
  local values = onset.array(value)
  local width, texts = values:width(), {}
  for j = 1, width or 1 do
    for _, x in ipairs(width and values:column(j) or values) do
      texts[#texts + 1] = in_r(x)
    end
  end
  local list = ("c(%s)"):format(table.concat(texts, ","))
  return width and ("structure(%s, .Dim = c(%d, %d))"):format(list, #values, width) or list
end

function samplers.jags(folder, model, data, monitored, draws)
  local lines = {}
  for name, value in pairs(data) do
    lines[#lines + 1] = ("%s <- %s\n"):format(name, in_r(value))
  end
  helpers.write(folder .. "/data.R", table.concat(lines))
  helpers.write(folder .. "/model.bug", "model {" .. model .. "}")
  helpers.write(
    folder .. "/script",
    (
      "load glm\nmodel in model.bug\ndata in data.R\ncompile, nchains(4)\ninitialize\n"
      .. "update %d\n%supdate %d\ncoda *\n"
    ):format(draws, monitored:gsub("(%S+) *", "monitor %1\n"), draws)
  )
  local time, chains = timed(("cd %s; jags script"):format(folder)), {}
  for k = 1, 4 do
    local place = 0
    for value in helpers.read(("%s/CODAchain%d.txt"):format(folder, k)):gmatch "%S+ +(%S+)" do
      local variable = place // draws + 1
      chains[variable], place = chains[variable] or { {}, {}, {}, {} }, place + 1
      table.insert(chains[variable][k], tonumber(value))
    end
  end
  return time, least_ess(chains)
end

return samplers
