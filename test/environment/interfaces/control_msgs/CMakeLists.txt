cmake_minimum_required(VERSION 3.20)
project(control_msgs)
set(uses action_msgs)
include(../generate.cmake)
