#pragma once

#include <string_view>

namespace springbok {

// Sends LOG(INFO) to standard output as plain lines, and warnings and errors to standard error.
void InitConsole();

// Writes whole lines to standard output, as they are.
void ShowLines(std::string_view lines);

bool ConsoleIsTerminal();

// On a terminal, replaces the last line, which the next log line or an empty `text` erases.
void ShowLiveLine(std::string_view text);

}  // namespace springbok
