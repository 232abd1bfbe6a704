#include "app/verbs.h"

#include <algorithm>
#include <cstdio>
#include <map>

#include "absl/strings/str_join.h"
#include "app/flag_warning.h"
#include "app/output.h"
#include "common/text.h"
#include "config/arguments.h"
#include "config/completion.h"
#include "config/table.h"
#include "config/usage.h"

namespace springbok {
namespace {

absl::Status RunCompletion(const Invocation& call) {
  SB_ASSIGN_OR_RETURN(const std::string script,
                      CompletionScript(call.operands.empty() ? "bash" : call.operands[0]));
  std::fputs(script.c_str(), stdout);
  return absl::OkStatus();
}

absl::Status RunCommand(command::Id id, const Invocation& call) {
  static const std::map<command::Id, absl::Status (*)(const Invocation&)> kFunctions = {
      {command::kStatus, RunStatus},     {command::kReport, RunReport},
      {command::kExport, RunExport},     {command::kKeygen, RunKeygen},
      {command::kCheck, RunCheck},       {command::kBench, RunBench},
      {command::kSc2Probe, RunSc2Probe}, {command::kCompletion, RunCompletion},
      {command::kSweep, RunSweep},       {command::kMatch, RunMatch}};
  return kFunctions.at(id)(call);
}

// Lets the first operand stand for the verb's flag.
absl::Status TakeOperand(const Verb& verb, Invocation& call) {
  if (call.operands.empty() || verb.setting == nullptr) return absl::OkStatus();
  std::optional<std::string>& value = call.given.*verb.setting;
  if (!value) value = call.operands[0];
  if (*value == call.operands[0]) return absl::OkStatus();
  return BadInput("'", Printable(call.operands[0]), "' conflicts with --",
                  SettingAt(call.given, &value).name, "=", Printable(*value));
}

}  // namespace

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
  const size_t most = 1 + std::ranges::count(verb->operands, ' ');
  if (call.operands.size() > most && verb->operands.find("...") == std::string_view::npos) {
    return BadInput("'", Printable(call.operands[most]), "' is one word too many for springbok ",
                    name, " ", verb->operands);
  }
  SB_RETURN_IF_ERROR(TakeOperand(*verb, call));
  SB_RETURN_IF_ERROR(CheckUsed(call.given, verb->id));
  SB_RETURN_IF_ERROR(ReserveOutputForJson(call.given));
  if (verb->id == command::kBench) {
    WarnBeforeLaunch(call.given, verb->id);
  } else {
    WarnOfUnusedFlags(call.given, verb->id, /*run=*/nullptr);
  }
  return RunCommand(verb->id, call);
}

}  // namespace springbok
