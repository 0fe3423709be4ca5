cmake_minimum_required(VERSION 3.20)
project(btcpp_ros2_interfaces)
set(uses action_msgs)
include(../generate.cmake)
