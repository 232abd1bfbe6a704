# cmake -S . -B build -DCMAKE_PREFIX_PATH=/where/springbok/is/installed && cmake --build build
# springbok --level_name=plugin:build/libcorridor.so --env_options=length=12
cmake_minimum_required(VERSION 3.20)
project(corridor LANGUAGES C)

find_package(Springbok 0.1 REQUIRED)
add_library(corridor MODULE corridor.c)
target_link_libraries(corridor PRIVATE Springbok::env)

# The same game behind the batched functions.
add_library(corridors MODULE corridors.c)
target_link_libraries(corridors PRIVATE Springbok::env)

# A game of two players.
add_library(nim MODULE nim.c)
target_link_libraries(nim PRIVATE Springbok::env)
