cmake_minimum_required(VERSION 3.20)
project(nav2_msgs)
set(uses action_msgs builtin_interfaces geometry_msgs nav_msgs std_msgs)
include(../generate.cmake)
