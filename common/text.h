// Wording for people.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace springbok {

// The candidate that `word` most likely misspells, or "" if none is close.
std::string Nearest(std::string_view word, std::span<const std::string> candidates);

// The items between the commas, without the spaces around them. Empty ones are left out.
std::vector<std::string> SplitList(std::string_view list);

// With U+FFFD in place of bytes that are not UTF-8.
std::string ValidUtf8(std::string_view bytes);

// `text` as it can stand in a one-line message: control characters escaped, and cut if long.
std::string Printable(std::string_view text, size_t longest = 300);

// A text file as UTF-8, without its byte-order mark. Windows may have saved it as UTF-16. Nothing
// if it is not text.
std::optional<std::string> DecodeText(std::string_view bytes);

// The first or last few lines of another program's text, joined into one for a message.
std::string FirstLines(std::string_view message);
std::string LastLines(std::string_view output);

std::string Plural(int64_t count, std::string_view noun);  // 1 actor, 2 actors
std::string HumanCount(double count);                      // 950, 12.3k, 4.50M
std::string HumanBytes(double bytes);                      // 12.3 GB
std::string HumanDuration(double seconds);                 // 0:42, 3:07:15

}  // namespace springbok
