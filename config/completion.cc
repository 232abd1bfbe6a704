#include "config/completion.h"

#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "common/text.h"
#include "config/table.h"

namespace springbok {
namespace {

// Bash cuts --name=value into three words, and zsh's imitation of it does not.
constexpr const char* kBash = R"(_springbok() {
  local word=${COMP_WORDS[COMP_CWORD]} flag= head= choices=
  if [[ $word == = ]]; then
    flag=${COMP_WORDS[COMP_CWORD-1]} word=
  elif [[ ${COMP_WORDS[COMP_CWORD-1]} == = ]]; then
    flag=${COMP_WORDS[COMP_CWORD-2]}
  elif [[ $word == --*=* ]]; then
    flag=${word%%%%=*} word=${word#*=} head=$flag=
  fi
  case $flag in
%s    "") if [[ $word == -* ]]; then choices="%s"; elif ((COMP_CWORD == 1)); then choices="%s"; fi ;;
  esac
  COMPREPLY=($(compgen -P "$head" -W "$choices" -- "$word"))
  if [[ ${COMPREPLY[*]} == *= && -n ${BASH_VERSION-} ]]; then compopt -o nospace 2>/dev/null; fi
  return 0
}
complete -o default -F _springbok springbok
)";

std::string ChoicesOf(const Setting& flag) {
  return absl::StrReplaceAll(flag.choices, {{"|", " "}});
}

std::string BashScript() {
  std::string cases;
  std::string flags = "--help --version";
  std::string verbs;
  for (const Setting* flag : AllSettings()) {
    absl::StrAppend(&flags, " --", flag->name, flag->is_switch ? "" : "=");
    if (!flag->choices.empty())
      absl::StrAppendFormat(&cases, "    --%s) choices=\"%s\" ;;\n", flag->name, ChoicesOf(*flag));
  }
  for (const Verb& verb : AllVerbs()) absl::StrAppend(&verbs, verb.name, " ");
  return absl::StrFormat(kBash, cases, flags, verbs);
}

}  // namespace

absl::StatusOr<std::string> CompletionScript(std::string_view shell) {
  if (shell == "bash") return BashScript();
  if (shell != "zsh")
    return BadInput("there is completion for bash and zsh, not for ", Printable(shell));
  // In zsh the function cannot turn the space off, and one after --name= would be wrong.
  return absl::StrCat("autoload -U +X bashcompinit && bashcompinit\n", BashScript(),
                      "complete -o default -o nospace -F _springbok springbok\n");
}

}  // namespace springbok
