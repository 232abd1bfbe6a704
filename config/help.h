#pragma once

#include <string>

namespace springbok {

std::string HelpText();
// The contents of docs/flags.md.
std::string HelpMarkdown();

}  // namespace springbok
