std = "lua54"
max_line_length = 100
self = false
files["tests"] = { std = "+busted" }
files["lua/onset/native.lua"] = { unused_args = false }
