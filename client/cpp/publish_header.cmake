# cmake -DFROM=FILE -DTO=FILE -P publish_header.cmake: copies a header of the client, with the include paths that other
# projects use.
file(READ ${FROM} text)
string(REPLACE "#include \"client/cpp/" "#include \"knn/" text "${text}")
file(WRITE ${TO} "${text}")
