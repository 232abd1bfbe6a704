// The stand-in's status machine. These variables change how it behaves:
// - STAND_IN_FAULTS, such as hang@40,stub@90: at that step of the process, and at each multiple of
//   it. The kinds are hang, die, early, stub, limit, garbage, huge and wrong_id, and hang_restart
//   and slow_restart, which count restarts, and reject, which counts commands.
// - STAND_IN_RECORDING: a folder of a real game's replies, which it serves from a game in progress.
// - STAND_IN_LOG: a file that gets a line for each game that it begins, and for each refusal.
// - STAND_IN_PROMPT: if set, it does not answer 404 for its first moments.
// - STAND_IN_STUBBORN: if set, it ignores SIGTERM.
#pragma once

#include <filesystem>
#include <fstream>
#include <map>
#include <optional>
#include <string>

#include "tests/sc2/lockstep.h"
#include "tests/sc2/world.h"

namespace stand_in {

class Referee {
 public:
  explicit Referee(std::filesystem::path maps);

  // The bytes to answer with. Nothing: hang.
  std::optional<std::string> Answer(const api::Request& request);
  void Note(const std::string& line) { log_ << line << '\n' << std::flush; }

 private:
  bool Due(const std::string& fault, int64_t count) const;
  bool IsLegal(const api::Request& request) const;
  void Serve(const api::Request& request, api::Response& reply);
  void Create(const api::RequestCreateGame& request, api::ResponseCreateGame& reply);
  void Join(const api::RequestJoinGame& request, api::ResponseJoinGame& reply);
  void JoinOther(const api::RequestJoinGame& request, api::ResponseJoinGame& reply);
  std::optional<std::string> ReadMap(const std::string& path) const;
  void TakeOthersCommands(uint32_t count);
  void Step(uint32_t count, api::ResponseStep& reply);
  void Observe(api::ResponseObservation& reply);

  std::filesystem::path maps_;
  std::map<std::string, int64_t> faults_;
  std::filesystem::path recording_;
  std::ofstream log_;
  api::Status status_ = api::launched;
  std::optional<World> world_;
  std::map<std::string, std::string> saved_maps_;
  std::optional<api::RequestCreateGame> hosted_;  // A game of two agents, until it is joined.
  std::unique_ptr<Lockstep> other_;
  api::RequestAction commands_since_step_;
  int player_ = 1;
  uint32_t simulated_ = 0;
  int64_t steps_ = 0;
  int64_t restarts_ = 0;
  int64_t commands_ = 0;
  bool result_late_ = false;  // It comes only with the second observation.
  bool stub_due_ = false;
};

}  // namespace stand_in
