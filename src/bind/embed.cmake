# Writes OUTPUT, a C file that holds the Lua sources FILES, whose paths are relative to ROOT, and the
# system's copy of argparse, from ARGPARSE.
set(arrays "")
set(entries "")

function(embed chunk path)
  string(REGEX REPLACE "(/init)?[.]lua$" "" module "${chunk}")
  string(REPLACE "/" "." module "${module}")
  string(MAKE_C_IDENTIFIER "${module}_lua" name)
  file(READ "${path}" bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  string(APPEND arrays "static const unsigned char ${name}[] = {${bytes}};\n")
  string(APPEND entries "    {\"${module}\", \"@${chunk}\", ${name}, sizeof ${name}},\n")
  set(arrays "${arrays}" PARENT_SCOPE)
  set(entries "${entries}" PARENT_SCOPE)
endfunction()

foreach(file IN LISTS FILES)
  string(REGEX REPLACE "^lua/" "" chunk "${file}")
  string(REGEX REPLACE "^models/" "onset/models/" chunk "${chunk}")
  embed("${chunk}" "${ROOT}/${file}")
endforeach()
embed(onset/vendor/argparse.lua "${ARGPARSE}")
file(WRITE "${OUTPUT}" "#include \"bind/module.h\"\n${arrays}"
                       "const onset_source onset_sources[] = {\n${entries}    {0},\n};\n")
