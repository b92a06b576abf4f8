# cmake -DOUTPUT=file.c -DFILES="a;b" -P embed.cmake: writes text files into C arrays.
set(arrays "")
set(names "")
set(texts "")
list(LENGTH FILES count)
foreach(file IN LISTS FILES)
  get_filename_component(name ${file} NAME)
  string(MAKE_C_IDENTIFIER ${name} identifier)
  file(READ ${file} bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  string(APPEND arrays "static const char ${identifier}[] = {${bytes}0};\n")
  string(APPEND names "\"${name}\",")
  string(APPEND texts "${identifier},")
endforeach()
file(WRITE ${OUTPUT} "${arrays}const int tt_source_count = ${count};\n"
                     "const char *const tt_source_names[] = {${names}};\n"
                     "const char *const tt_source_texts[] = {${texts}};\n")
