#include "app/verbs.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "app/usage.h"
#include "common/text.h"

namespace springbok {

std::span<const Verb> AllVerbs() {
  static const std::vector<Verb> kVerbs = {
      {"status", "[RUN]", "logdir", "shows a running job's actors, rates and lag", RunStatus},
      {"report", "[RUN...]", "logdir", "writes report.html, with curves and a comparison",
       RunReport},
      {"export", "[RUN]", "logdir", "writes the policy for PyTorch and ONNX", RunExport},
      {"keygen", "[FILE]", "key_file", "makes a --key_file", RunKeygen},
      {"check", "", "", "tests this installation on this machine", RunCheck},
      {"bench", "", "", "measures each stage, the floor and the whole", RunBench},
      {"sc2-probe", "", "", "reaches StarCraft II and says what it sees", RunSc2Probe},
      {"completion", "[bash|zsh]", "", "prints a script for the shell", RunCompletion}};
  return kVerbs;
}

absl::Status RunVerb(const std::string& name, std::span<const std::string> arguments) {
  const auto verb = std::ranges::find(AllVerbs(), name, &Verb::name);
  if (verb == AllVerbs().end()) {
    const auto append = [](std::string* out, const Verb& known) { *out += known.name; };
    return BadInput("'", Printable(name), "' is not a known command; there are ",
                    absl::StrJoin(AllVerbs(), ", ", append), ", and flags look like --name=value");
  }
  Invocation call;
  SB_ASSIGN_OR_RETURN(call.given,
                      ParseArguments(arguments, verb->operands.empty() ? nullptr : &call.operands));
  if (call.operands.size() > 1 && verb->operands.find("...") == std::string_view::npos) {
    return BadInput("'", Printable(call.operands[1]), "' is one word too many for springbok ", name,
                    " ", verb->operands);
  }
  if (!call.operands.empty() && !verb->flag.empty()) {
    const std::string& value = call.given.emplace(verb->flag, call.operands[0]).first->second;
    if (value != call.operands[0])
      return BadInput("'", Printable(call.operands[0]), "' conflicts with --", verb->flag, "=",
                      Printable(value));
  }
  SB_RETURN_IF_ERROR(CheckUsed(call.given, name));
  return verb->run(call);
}

}  // namespace springbok
