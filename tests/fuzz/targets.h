#pragma once

#include <string>
#include <string_view>

namespace springbok {

// Gives `bytes` to the parser called unroll, checkpoint, workers or flagfile, and returns whether
// it took them. Aborts if it took something that it should not have.
bool Fuzz(const std::string& target, std::string_view bytes);

}  // namespace springbok
