#include "common/keys.h"

#include <fcntl.h>
#include <unistd.h>
#include <zmq.h>

#include <array>
#include <vector>

#include "absl/strings/str_split.h"

namespace springbok {
namespace {

constexpr std::string_view kTitle = "springbok-key-1";
constexpr size_t kKeyLength = 40;
using KeyText = std::array<char, kKeyLength + 1>;

bool DerivePublic(const std::string& secret, std::string& out) {
  KeyText text = {};
  if (secret.size() != kKeyLength || zmq_curve_public(text.data(), secret.c_str()) != 0)
    return false;
  out = text.data();
  return true;
}

}  // namespace

absl::StatusOr<Keys> NewKeys() {
  std::array<KeyText, 4> text = {};
  if (zmq_curve_keypair(text[0].data(), text[1].data()) != 0 ||
      zmq_curve_keypair(text[2].data(), text[3].data()) != 0) {
    return Failure("this build's ZeroMQ cannot make keys: ", ErrnoText());
  }
  return Keys{text[0].data(), text[1].data(), text[2].data(), text[3].data()};
}

std::string KeyFileText(const Keys& keys) {
  return absl::StrCat(kTitle, "\n", keys.learner_secret, "\n", keys.actor_secret, "\n");
}

absl::StatusOr<Keys> ReadKeyFile(const fs::path& path) {
  const absl::StatusOr<std::string> text = ReadFile(path, 4096);
  if (!text.ok()) return BadInput("--key_file: ", text.status().message());
  const std::vector<std::string> words =
      absl::StrSplit(*text, absl::ByAsciiWhitespace(), absl::SkipEmpty());
  Keys keys;
  if (words.size() != 3 || !words[0].ends_with(kTitle) ||
      !DerivePublic(words[1], keys.learner_public) || !DerivePublic(words[2], keys.actor_public)) {
    return BadInput("--key_file=", path.string(), " is not a file from springbok keygen");
  }
  keys.learner_secret = words[1];
  keys.actor_secret = words[2];
  return keys;
}

absl::Status WriteKeyFile(const fs::path& path, std::string_view text) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (file.get() >= 0 && write(file.get(), text.data(), text.size()) == std::ssize(text)) {
    return absl::OkStatus();
  }
  const std::string cause = ErrnoText();
  if (file.get() >= 0) unlink(path.c_str());
  return BadInput("cannot write a new key to ", path.string(), ": ", cause);
}

}  // namespace springbok
