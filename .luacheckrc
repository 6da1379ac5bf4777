std = "lua54"
max_line_length = 100
max_comment_line_length = false -- a type annotation cannot be wrapped
self = false
files["tests"] = { std = "+busted" }
