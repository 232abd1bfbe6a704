#include "envs/atari/names.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"

namespace springbok::atari {
namespace {

constexpr std::string_view kGames =
    "adventure air_raid alien amidar assault asterix asteroids atlantis atlantis2 backgammon "
    "bank_heist basic_math battle_zone beam_rider berzerk blackjack bowling boxing breakout "
    "carnival casino centipede chopper_command crazy_climber crossbow darkchambers defender "
    "demon_attack donkey_kong double_dunk earthworld elevator_action enduro entombed et "
    "fishing_derby flag_capture freeway frogger frostbite galaxian gopher gravitar hangman "
    "haunted_house hero human_cannonball ice_hockey jamesbond journey_escape kaboom kangaroo "
    "keystone_kapers king_kong klax koolaid krull kung_fu_master laser_gates lost_luggage "
    "mario_bros miniature_golf montezuma_revenge mr_do ms_pacman name_this_game othello pacman "
    "phoenix pitfall pitfall2 pong pooyan private_eye qbert riverraid road_runner robotank "
    "seaquest sir_lancelot skiing solaris space_invaders space_war star_gunner superman surround "
    "tennis tetris tic_tac_toe_3d time_pilot trondead turmoil tutankham up_n_down venture "
    "video_checkers video_chess video_cube video_pinball wizard_of_wor word_zapper yars_revenge "
    "zaxxon";

// "tic_tac_toe_3d" becomes "TicTacToe3D".
std::string CamelCase(std::string_view game) {
  std::string camel;
  bool word_start = true;
  for (const char c : game) {
    if (c != '_') camel += word_start ? absl::ascii_toupper(c) : c;
    word_start = !absl::ascii_isalpha(c);
  }
  return camel;
}

std::vector<Name> ListNames() {
  std::vector<Name> names;
  for (const std::string_view view : absl::StrSplit(kGames, ' ')) {
    const std::string game(view);
    const std::string camel = CamelCase(game);
    names.push_back({game, game, false});
    names.push_back({camel, game, false});
    names.push_back({"ALE/" + camel + "-v5", game, true});
    names.push_back({camel + "-v5", game, true});
    for (const char* variant : {"NoFrameskip", "Deterministic", ""}) {
      names.push_back({camel + variant + "-v4", game, false});
      names.push_back({camel + variant + "-v0", game, true});
    }
  }
  return names;
}

}  // namespace

const std::vector<Name>& Names() {
  static const std::vector<Name> kNames = ListNames();
  return kNames;
}

}  // namespace springbok::atari
