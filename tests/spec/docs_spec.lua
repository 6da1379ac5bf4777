local helpers = require "helpers"

describe("the examples", function()
  for page in helpers.shell("ls README.md docs/*.md"):gmatch "[^\n]+" do
    for code in helpers.read(page):gmatch "```lua\n(.-)```" do
      it("in " .. page .. " run, and print what they say", function()
        local folder <close> = helpers.folder()
        local output, status =
          helpers.shell("ONSET " .. helpers.write(folder.path .. "/example.lua", code))
        assert(status == 0 and output:find "%d", output)
        local promised = code:match "%-%-> ([^\n]*)"
        if promised then assert.are.equal(promised .. "\n", (output:gsub("\t", "  "))) end
      end)
    end
  end
end)
