// From the words of a command line to a Command.
#pragma once

#include <string>
#include <vector>

#include "dapltest/command.hpp"

namespace dapltest {

extern const char kUsage[];

/// Takes the words after the program's name. Throws BadCommand.
Command parse_command_line(std::vector<std::string> words);

}  // namespace dapltest
