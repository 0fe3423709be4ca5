cmake_minimum_required(VERSION 3.20)
project(bond)
set(uses std_msgs)
include(../generate.cmake)
