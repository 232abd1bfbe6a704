#include "app/options.h"
#include "config/arguments.h"
#include "config/compare.h"
#include "config/help.h"
#include "config/resolve.h"
#include "config/stored.h"
#include "envs/own_options.h"
#include "tests/support/checks.h"

namespace springbok {
namespace {

using Arguments = std::vector<std::string>;

Options OptionsOf(const Arguments& arguments, const Flags& stored = {}) {
  return Must(MakeOptions(Must(ParseArguments(arguments)), Must(ReadStoredSettings(stored))));
}

Flags FlagsOf(const Options& options) { return ToFlags(ToSettings(options.config)); }

absl::StatusOr<Settings> ParseFile(std::string_view text) {
  const ScratchFolder folder = TemporaryFolder();
  Must(WriteFileAtomically(folder.path() / "a.flags", text));
  return ParseArguments(Arguments{"--flagfile", folder.path() / "a.flags"});
}

TEST(FlagsTest, TakesEverySpelling) {
  EXPECT_EQ(ToFlags(Must(ParseArguments(
                Arguments{"--total_environment_frames=1e9", "--task", "-1", "-seed=2", "--use_lstm",
                          "--nolife_loss_ends_episode", "--seed=3", "--json", "false"}))),
            (Flags{{"total_environment_frames", "1000000000"},
                   {"task", "-1"},
                   {"seed", "3"},
                   {"use_lstm", "true"},
                   {"json", "false"},
                   {"life_loss_ends_episode", "false"}}));
}

TEST(FlagsTest, ATildeIsTheHomeFolder) {
  setenv("HOME", "/home/me", 1);
  EXPECT_EQ(OptionsOf({"--logdir=~/runs/~"}).config.logdir, "/home/me/runs/~");
}

TEST(FlagsTest, NamesTheFlagAndWhatItTakes) {
  for (const auto& [argument, message] :
       Flags{{"--batchsize=2", "did you mean --batch_size?"},
             {"--gamma=0.9", "--discounting"},
             {"--ent_coef=0", "--entropy_cost"},
             {"--gae-lambda=0.9", "--vtrace_lambda"},
             {"--hidden_sizes=64,0", "--hidden_sizes=64,0 is not valid"},
             {"--batch_size=0",
              "--batch_size=0 is not valid; it must be a whole number from 1 to 1e7"},
             {"--batch_size=1.5", "whole number"},
             {"--batch_size=1e30", "whole number"},
             {"--batch_size", "--batch_size needs a value"},
             {"--discounting=nan", "a number from 0 to 1"},
             {"--model=Nature\n",
              "Nature\\n is not valid; it must be one of shallow, nature, deep, mlp"},
             {"--use_lstm=maybe", "true or false"},
             {"--flagfile=/", "--flagfile: cannot read /"},
             {"pong", "'pong' is not a flag"}}) {
    EXPECT_THAT(ErrorOf(ParseArguments(Arguments{argument})), IsBadInput(message));
  }
}

TEST(FlagfileTest, MeansTheSameHoweverItWasSaved) {
  const Flags want = {{"seed", "5"}, {"use_lstm", "true"}, {"logdir", "my runs/é#1"}};
  for (const char* text :
       {"--seed=5\n--use_lstm\n--logdir=my runs/é#1\n",
        "\xEF\xBB\xBF--seed=5\r\n--use_lstm\r\n\r\n--logdir=\"my runs/é#1\"",
        "# Mine\r  --seed = 5  # lucky\r--use_lstm # yes\r\t--logdir 'my runs/é#1' # here"}) {
    EXPECT_EQ(ToFlags(Must(ParseFile(text))), want);
  }
}

TEST(FlagfileTest, NamesTheLineOfAFault) {
  EXPECT_THAT(ErrorOf(ParseFile("\n--sed=1")), IsBadInput("a.flags:2: --sed is not a known flag"));
  EXPECT_THAT(ErrorOf(ParseFile("--logdir='a")), IsBadInput("a.flags:1: a quote is not closed"));
  EXPECT_THAT(ErrorOf(ParseFile("--logdir=x --seed=3")), IsBadInput("one flag to a line"));
  EXPECT_THAT(ErrorOf(ParseFile("--flagfile=a.flags")), IsBadInput("nested too deeply"));
}

TEST(FlagfileTest, AnyTextSurvivesBeingWritten) {
  for (const char* text :
       {"", " a # b ", "it's \"x\"", "two\n--seed=9", "$'a'", "back\\slash", "é'\\"}) {
    EXPECT_EQ(Must(ParseFile(ToFlagfile({.rom_path = text}))).rom_path, text);
  }
}

TEST(DefaultsTest, AtarisAreThePapers) {
  const Settings paper = Must(
      ParseArguments(Arguments{"--flagfile=" SPRINGBOK_SOURCE_DIR "/configs/atari_paper.flags"}));
  const Options usual = OptionsOf({"--total_environment_frames=2e8"});
  EXPECT_EQ(FlagsOf(Must(MakeOptions(paper))), FlagsOf(usual));
  EXPECT_THAT(usual.learner.update.optimizer,
              testing::FieldsAre(kernels::Optimizer::kRmsProp, 0.99F, 0, 0.01F, 40));
  EXPECT_EQ(usual.learner.learning_rate, 0.0006);
  EXPECT_EQ(usual.environment.max_episode_frames, 108000);
}

TEST(DefaultsTest, DmlabsAreScalableAgents) {
  const Options options = OptionsOf({"--level_name=explore_goal_locations_small"});
  EXPECT_THAT(FlagsOf(options),
              testing::IsSupersetOf(Flags{{"total_environment_frames", "1000000000"},
                                          {"num_actors", "4"},
                                          {"batch_size", "2"},
                                          {"unroll_length", "100"},
                                          {"num_action_repeats", "4"},
                                          {"entropy_cost", "0.00025"},
                                          {"baseline_cost", "0.5"},
                                          {"discounting", "0.99"},
                                          {"width", "96"},
                                          {"height", "72"},
                                          {"learning_rate", "0.00048"},
                                          {"decay", "0.99"},
                                          {"momentum", "0"},
                                          {"epsilon", "0.1"},
                                          {"model", "deep"},
                                          {"use_lstm", "true"},
                                          {"envs_per_actor", "1"}}));
  EXPECT_EQ(OptionsOf({"--level_name=dmlab30", "--optimizer=adam"}).config.epsilon, 1e-8);
  EXPECT_EQ(OptionsOf({"--level_name=dmlab30"}).acting.environments, 8);
}

TEST(DefaultsTest, FollowTheLevelAndTheOptimizerButYieldToFlags) {
  EXPECT_EQ(OptionsOf({"--level_name=ALE/Pong-v5"}).environment.sticky_action_probability, 0.25);
  EXPECT_EQ(OptionsOf({"--level_name=catch"}).learner.num_action_repeats, 1);
  EXPECT_EQ(OptionsOf({"--level_name=catch", "--num_action_repeats=4"}).learner.num_action_repeats,
            4);
  EXPECT_THAT(OptionsOf({"--optimizer=adam", "--decay=0.99"}).learner.update.optimizer,
              testing::FieldsAre(kernels::Optimizer::kAdam, 0.99F, 0.9F, 1e-8F, 40));
}

TEST(DefaultsTest, UseEveryCoreWithEnoughEnvironmentsForTheWeights) {
  struct Case {
    std::string flagfile;
    int cores, actors, each;
  };
  for (const auto& [flagfile, cores, actors, each] :
       std::vector<Case>{{"atari_paper", 1, 1, 32},
                         {"atari_paper", 2, 2, 32},
                         {"atari_paper", 4, 4, 16},
                         {"atari_paper", 16, 16, 16},
                         {"atari_paper", 128, 128, 16},
                         {"pong", 2, 2, 16},
                         {"pong", 16, 16, 13},
                         {"minigrid", 16, 16, 1},
                         {"poker", 1, 2, 32},
                         {"poker", 64, 2, 32},
                         {"catch", 16, 16, 4},
                         {"catch", 128, 32, 4}}) {
    const Settings given = Must(ParseArguments(
        Arguments{"--flagfile=" SPRINGBOK_SOURCE_DIR "/configs/" + flagfile + ".flags"}));
    const Config config = Must(Resolve(given, {}, cores));
    EXPECT_EQ(config.num_actors, actors) << flagfile << " " << cores;
    EXPECT_EQ(config.envs_per_actor, each) << flagfile << " " << cores;
  }
}

TEST(OptionsTest, ChoicesReachTheirEnums) {
  EXPECT_EQ(OptionsOf({"--model=shallow"}).acting.model.architecture, Architecture::kShallow);
  EXPECT_EQ(OptionsOf({"--model=deep"}).acting.model.architecture, Architecture::kDeep);
  EXPECT_EQ(OptionsOf({"--model=mlp"}).learner.model.architecture, Architecture::kMlp);
  const Options options = OptionsOf(
      {"--reward_clipping=soft_asymmetric", "--optimizer=rmsprop_torch", "--device=cuda",
       "--precision=float32", "--vtrace_clip_rho=2", "--vtrace_clip_pg_rho=3", "--vtrace_clip_c=4",
       "--vtrace_lambda=0.5", "--action_bound_cost=5", "--log_barrier_cost=6"});
  EXPECT_THAT(options.learner.update.loss,
              testing::FieldsAre(kernels::RewardClipping::kSoftAsymmetric, 0.99F, 0.5F, 0.01F, 2, 3,
                                 4, 0.5F, 5, 0, 6));
  EXPECT_EQ(options.learner.update.optimizer.kind, kernels::Optimizer::kRmsPropTorch);
  EXPECT_EQ(options.config.device, DeviceChoice::kCuda);
  EXPECT_EQ(options.acting.precision, PrecisionChoice::kFloat32);
  const Options other = OptionsOf({"--inference=learner", "--sync_mode=local", "--sc2_players=2",
                                   "--sc2_difficulty=cheat_insane", "--dmlab_action_set=15"});
  EXPECT_EQ(other.acting.inference, Inference::kLearner);
  EXPECT_EQ(other.learner.sync_mode, SyncMode::kLocal);
  EXPECT_EQ(other.environment.sc2.players, 2);
  EXPECT_EQ(other.environment.sc2.difficulty, 10);
  EXPECT_EQ(other.environment.dmlab_action_set, 15);
}

TEST(OptionsTest, NoPathComesFromAPeerOrACheckpoint) {
  const Options options = OptionsOf({}, {{"rom_path", "/theirs"},
                                         {"dmlab_path", "/theirs"},
                                         {"logdir", "/theirs"},
                                         {"later_flag", "1"},
                                         {"seed", "9"}});
  EXPECT_EQ(options.environment.rom_path, "");
  EXPECT_EQ(options.environment.dmlab_path, "");
  EXPECT_EQ(options.config.logdir, "");
  EXPECT_EQ(options.learner.seed, 9);
}

TEST(OptionsTest, TwoNamesOfOneLevelDoNotConflict) {
  const Settings theirs = {.level_name = "PongNoFrameskip-v4"};
  Must(CheckSame({.level_name = "pong"}, theirs, kUnchanging, "it"));
  EXPECT_THAT(ErrorOf(CheckSame({.level_name = "ALE/Pong-v5"}, theirs, kUnchanging, "it")),
              IsBadInput("conflicts"));
}

TEST(EnvOptionsTest, AreSplitAsPeopleTypeThem) {
  EXPECT_EQ(
      OptionsOf({"--env_options= a = False, b=(4, 4),c='x, y=1',d={\"k\": \"]\"},e=it's,f=u?v=1,"})
          .environment.own,
      (Flags{{"a", "False"},
             {"b", "(4, 4)"},
             {"c", "'x, y=1'"},
             {"d", "{\"k\": \"]\"}"},
             {"e", "it's"},
             {"f", "u?v=1"}}));
  for (const char* text :
       {"a", "a=1,2", "a=1 b=2", "a=1;b=2", "a=1,a=2", "=1", "a b=1", "a==1", "a='x", "a=[1"}) {
    EXPECT_THAT(ErrorOf(MakeOptions({.env_options = text})), IsBadInput("--env_options")) << text;
  }
  EXPECT_EQ(Must(Unquote("'a, \\'b\\''")), "a, 'b'");
  EXPECT_THAT(ErrorOf(Unquote("'a' 'b'")), IsBadInput("one quoted text"));
}

TEST(FrameSkipTest, AnIdsOwnHoldsUnlessAFlagSaysOtherwise) {
  const auto skip = [](const Options& options) {
    return std::pair(options.learner.num_action_repeats, options.environment.frame_skip_from_id);
  };
  const Options usual = OptionsOf({"--level_name=Pong-v4"});
  EXPECT_EQ(skip(usual), std::pair(3, true));
  EXPECT_EQ(skip(OptionsOf({}, usual.learner.acting_flags)), std::pair(3, true));
  EXPECT_EQ(skip(OptionsOf({"--level_name=SpaceInvadersDeterministic-v0"})).first, 3);
  EXPECT_EQ(skip(OptionsOf({"--level_name=PongDeterministic-v4"})).first, 4);
  EXPECT_EQ(skip(OptionsOf({"--level_name=Pong-v0", "--num_action_repeats=4"})),
            std::pair(4, false));
  EXPECT_THAT(ErrorOf(MakeOptions({.level_name = "Pong-v4,boxing"})),
              IsBadInput("different frame skips"));
}

TEST(UpgradeTest, ARunWithoutTheNewerFlagsGoesOnAsItWas) {
  const auto upgraded = [](const std::string& level, const std::string& own = "") {
    return FlagsOf(
        OptionsOf({}, {{"level_name", level}, {"num_action_repeats", "4"}, {"env_options", own}}));
  };
  using testing::IsSupersetOf;
  EXPECT_THAT(
      upgraded("gym:A-v0", "a = False,b=[4,4],c=x,y,d=off,e=text,f='q'"),
      IsSupersetOf(Flags{{"env_options", R"(a=" False",b=[4,4],c="x,y",d="off",e=text,f="'q'")"},
                         {"image_layout", "guess"},
                         {"text_tokens", "words"},
                         {"action_mask", "at_reset"},
                         {"widen_input_scale", "false"}}));
  EXPECT_EQ(upgraded("gym:A-v0", "z=True,a=1.5").at("env_options"), "z=True,a=1.5");
  const std::string quoted = upgraded("plugin:a.so", R"(a="x")").at("env_options");
  EXPECT_EQ(Must(Unquote(quoted.substr(2))), R"("x")");
  EXPECT_THAT(upgraded("Pong-v4,boxing"),
              IsSupersetOf(Flags{{"frame_skip_from_id", "false"}, {"num_action_repeats", "4"}}));
  EXPECT_THAT(upgraded("sc2:Mine"),
              IsSupersetOf(Flags{{"sc2_players", "2"}, {"sc2_reward", "outcome"}}));
  EXPECT_EQ(upgraded("sc2:MoveToBeacon").at("sc2_players"), "auto");

  const Options fresh = OptionsOf({"--level_name=gym:A-v0", "--env_options=a = False"});
  for (const Flags& passed : {fresh.learner.stored_flags, fresh.learner.acting_flags})
    EXPECT_EQ(ToFlags(OptionsOf({}, passed).config, kToActors), fresh.learner.acting_flags);
}

TEST(HelpTest, TheFlagReferenceIsCurrent) {
  EXPECT_EQ(Must(ReadFile(SPRINGBOK_SOURCE_DIR "/docs/flags.md", 1 << 20)), HelpMarkdown());
}

}  // namespace
}  // namespace springbok
