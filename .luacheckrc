std = "lua54"
-- StyLua keeps code to 100 columns, but cannot wrap a string or a type annotation.
max_line_length = 120
max_comment_line_length = false
self = false
files["tests"] = { std = "+busted" }
