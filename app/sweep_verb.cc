// `springbok sweep`, which is Python: python/springbok/sweeps/.
#include <unistd.h>

#include "app/verbs.h"
#include "envs/python.h"

namespace springbok {

absl::Status RunSweep(const Invocation& call) {
  if (call.operands.empty()) return BadInput("springbok sweep needs a file, as in sweep.toml");
  SB_ASSIGN_OR_RETURN(const fs::path python, FindPython(call.given.python.value_or("")));
  Command command =
      PythonCommand(python, "sweeps.command",
                    {call.operands[0], call.given.logdir.value_or(""), ExecutablePath()});
  std::vector<char*> arguments;
  arguments.reserve(command.arguments.size() + 1);
  for (std::string& argument : command.arguments) arguments.push_back(argument.data());
  arguments.push_back(nullptr);
  execv(python.c_str(), arguments.data());
  return Failure("cannot start ", python.string(), ": ", ErrnoText());
}

}  // namespace springbok
