// Every setting, as SB_SETTING(type, name, fields of Row), under SB_GROUP(title). config/row.h
// describes the fields, and config/conditions.h has the conditions.
//
// Plain defaults are Atari's, from the paper. DeepMind Lab's are scalable_agent's. Those for users'
// levels assume nothing about scales, and that a step may be slow.

SB_GROUP("Run")
SB_SETTING(std::string, flagfile, .scope = kProcess, .used_by = kAnyCommand,
           .help = "Reads flags from this file, one to a line. Later flags override earlier ones.")
SB_SETTING(std::string, logdir, .scope = kProcess,
           .used_by = kTrainers | kTest | kExport | kReport | kStatus | kSweep,
           .help = "The run's folder. If it holds a checkpoint, the run resumes with its settings. "
                   "Without it: a new folder under runs/, or with --mode=test the newest there.")
SB_SETTING(Mode, mode, .value = Mode::kTrain, .choices = "train|test", .scope = kProcess,
           .used_by = kRunning,
           .help = "Trains, or plays whole games with a checkpoint.")
SB_SETTING(std::string, checkpoint, .value = "newest", .scope = kProcess,
           .used_by = kLearning | kTest | kExport, .only_for = {kTest, kExport},
           .help = "Which one --mode=test, export and --init_from take: newest, best, its number "
                   "of frames, or a file.")
SB_SETTING(std::string, record, .scope = kProcess, .only_for = {kTest, kMatch},
           .help = "In a test or a match, writes the first game to this .gif, or through ffmpeg to "
                   "this .mp4.")
SB_SETTING(std::string, init_from, .scope = kLocal, .used_by = kLearning | kTest | kExport,
           .only_for = {kTrain, kBench, kTest, kExport},
           .help = "A checkpoint, or a run, whose weights a new run starts from. A resume refuses "
                   "any but its own.")
SB_SETTING(std::string, copy_from, .scope = kProcess, .used_by = kTrainers, .only_for = {kTrain},
           .help = "A checkpoint whose weights and optimizer state replace those of the run that "
                   "resumes. Its frames, settings and logs stay its own.")
SB_SETTING(int, test_num_episodes, .value = 10, .range = {1, 1e7}, .scope = kProcess,
           .used_by = kTest | kMatch,
           .help = "Games of each level to play with --mode=test. Without it a match has 1000, or "
                   "20 of StarCraft II.")
SB_SETTING(int, test_threads, .value = 0, .range = {0, 1e4}, .scope = kProcess, .only_for = {kTest},
           .help = "Threads that play them; 0 is one for each core.")
SB_SETTING(bool, greedy, .value = false, .scope = kStored,
           .needs = Either(When(&Settings::mode, Mode::kTest, "--mode=test"), WithEvaluations()),
           .used_by = kTrainers | kTest | kMatch,
           .help = "Tests, evaluations and matches take the likeliest action instead of drawing one.")
SB_SETTING(int64_t, total_environment_frames, .value = 1'000'000'000,
           .defaults = {{On({kSc2}), 10'000'000},
                        {On({kToy}), 1'000'000},
                        {OnUsersLevels(), 400'000}},
           .range = {1, 1e15}, .scope = kStored, .used_by = kTrainers,
           .help = "Emulator frames to learn from: agent steps times --num_action_repeats.")
SB_SETTING(int64_t, stop_at_frames, .value = 0, .range = {0, 1e15}, .scope = kProcess,
           .used_by = kTrainers,
           .help = "Saves and ends after this many, with the schedules of the whole run; 0 is "
                   "never.")
SB_SETTING(int64_t, seed, .value = 1, .range = {0, 9e18}, .scope = kStored,
           .used_by = kLearning | kTest | kMatch,
           .help = "Decides the first weights and every environment's random stream.")
SB_SETTING(bool, deterministic, .value = false, .scope = kStored,
           .help = "The same flags and seed give the same weights, bit for bit, with one build and "
                   "one instruction set.")
SB_SETTING(double, checkpoint_secs, .value = 60, .range = {0, 1e9}, .scope = kStored,
           .used_by = kTrainers,
           .help = "Seconds between checkpoints.")
SB_SETTING(int64_t, checkpoint_every_frames, .value = 0, .range = {0, 1e15}, .scope = kStored,
           .used_by = kTrainers,
           .help = "Also saves at the first update after each multiple of this, and keeps all of "
                   "those; 0 is never.")
SB_SETTING(int, keep_checkpoints, .value = 3, .range = {1, 1e9}, .scope = kStored,
           .used_by = kTrainers,
           .help = "How many of the newest are kept, beside the best.")
SB_SETTING(int, log_episodes_every, .value = 1, .range = {1, 1e9}, .scope = kStored,
           .help = "Of each level's games, one in this many gets a row in episodes.jsonl. Counts "
                   "and means still cover all.")
SB_SETTING(std::string, log_info, .scope = kAgreed, .families = {kGym}, .used_by = kRunning,
           .help = "Keys of an episode's last info whose numbers are logged, with commas between "
                   "them. is_success always is.")
SB_SETTING(std::string, wandb_project, .scope = kLocal, .used_by = kTrainers,
           .help = "Sends settings, metrics and films to this project of Weights & Biases.")
SB_SETTING(bool, progress_line, .value = true, .scope = kProcess, .used_by = kTrainers,
           .help = "Shows the frames, the return and the rate on the console.")

SB_GROUP("Evaluation")
SB_SETTING(int64_t, eval_every_frames, .value = 0, .range = {0, 1e15}, .scope = kStored,
           .used_by = kTrainers,
           .help = "After each multiple of this and at the end, plays whole games beside training "
                   "with the weights of that moment; 0 is never.")
SB_SETTING(int, eval_episodes, .value = 10, .range = {1, 1e7}, .scope = kStored,
           .needs = WithEvaluations(), .used_by = kTrainers,
           .help = "Games of each level in one evaluation.")
SB_SETTING(std::string, eval_level_name, .scope = kStored, .needs = WithEvaluations(),
           .used_by = kTrainers,
           .help = "The levels to evaluate on, if not those of --level_name.")
SB_SETTING(std::string, eval_env_options, .scope = kStored, .families = {kGym, kPlugin},
           .needs = WithEvaluations(), .used_by = kTrainers,
           .help = "In place of --env_options, for evaluations.")

SB_GROUP("Environment")
SB_SETTING(std::string, level_name, .value = "PongNoFrameskip-v4", .scope = kFixed | kToOwnActors,
           .used_by = kRunning | kExport,
           .help = "A toy task such as catch, an Atari game such as pong or ALE/Pong-v5, a "
                   "DeepMind Lab level, sc2:MAP, smac:MAP, gym:ID, gym:MODULE:ID, envpool:ID, "
                   "pettingzoo:MODULE, openspiel:GAME, plugin:PATH, "
                   "several with commas between them, atari57 or dmlab30.")
SB_SETTING(bool, partial_suite, .value = false, .scope = kAgreed | kShapesTask,
           .needs = SeveralLevels(),
           .used_by = kRunning,
           .help = "Of several levels, leaves out those that cannot load, and marks the score as "
                   "partial.")
SB_SETTING(int64_t, max_episode_steps, .value = 0, .range = {0, 1e15},
           .scope = kAgreed | kShapesTask, .used_by = kRunning,
           .help = "Agent steps after which a game is truncated, in training and in tests; 0 is "
                   "never.")
SB_SETTING(int, num_action_repeats, .value = 4,
           .defaults = {{On({kSc2}), 8}, {On({kToy}), 1}, {OnUsersLevels(), 1}},
           .range = {1, 1000}, .scope = kFixed,
           .needs = NoFrameSkipFromId(),
           .used_by = kRunning,
           .help = "Frames that each action is held for.")
SB_SETTING(int, width, .value = 84,
           .defaults = {{On({kDmlab}), 96},
                        {.when = On({kToy}), .compute = CatchWidth,
                         .words = "for catch 5, or 40 with a convolutional model"}},
           .range = {1, 4096}, .scope = kFixed | kShapesInput,
           .families = {kAtari, kDmlab, kToy, kPlugin},
           .needs = ImageIsResizable(),
           .used_by = kRunning,
           .help = "Of an image observation.")
SB_SETTING(int, height, .value = 84,
           .defaults = {{On({kDmlab}), 72},
                        {.when = On({kToy}), .compute = CatchHeight,
                         .words = "for catch 10, or 40 with a convolutional model"}},
           .range = {1, 4096}, .scope = kFixed | kShapesInput,
           .families = {kAtari, kDmlab, kToy, kPlugin},
           .needs = ImageIsResizable(),
           .used_by = kRunning,
           .help = "Of an image observation.")
SB_SETTING(std::string, env_options, .scope = kAgreed | kShapesTask, .families = {kGym, kPlugin},
           .used_by = kRunning,
           .help = "For a game in Python or a plug-in, as in gravity=5,wind=True,size=(4,4).")
SB_SETTING(std::string, python, .scope = kHandedOn,
           .needs = Either(On({kGym}), Unless(&Settings::wandb_project, "", "a --wandb_project")),
           .used_by = kRunning | kSweep,
           .help = "The Python that runs gym: levels, sweeps and trackers. Without it: the one that pip installed "
                   "Springbok into, or the one from scripts/build, or else python3.")

SB_GROUP("Several players")
SB_SETTING(OpponentChoice, opponents, .value = OpponentChoice::kAuto,
           .defaults = {{Unless(&Settings::fixed_opponents, "", "--fixed_opponents"),
                         OpponentChoice::kLeague}},
           .choices = "auto|self|league", .scope = kAgreed, .used_by = kRunning,
           .help = "Who has the other seats: the policy itself, or frozen ones. auto is self, but on "
                   "an sc2: map the bot.")
SB_SETTING(bool, observe_seat, .value = true,
           .defaults = {{Both(On({kSc2}), NoSmac()), false}},
           .scope = kFixed, .needs = MayHaveSeats(), .used_by = kRunning,
           .help = "Each seat's vector ends in a number for every seat: 1 for its own, and 0 for "
                   "the others.")
SB_SETTING(TestOpponent, test_opponent, .value = TestOpponent::kSelf,
           .defaults = {{WithLeague(), TestOpponent::kRandom}},
           .choices = "self|random", .scope = kStored, .needs = MayHaveSeats(),
           .used_by = kTrainers | kTest,
           .help = "Who has the other seats in tests and evaluations.")
SB_SETTING(int, league_size, .value = 16, .range = {0, 1024}, .scope = kStored,
           .needs = WithLeague(),
           .help = "The most snapshots of the policy that are played against.")
SB_SETTING(int64_t, league_snapshot_frames, .value = 0, .range = {0, 1e15}, .scope = kStored,
           .needs = WithLeague(),
           .help = "Frames from one snapshot, and one rating, to the next; 0 is a 64th of "
                   "--total_environment_frames.")
SB_SETTING(double, league_self_share, .value = 0.35,
           .defaults = {{When(&Settings::league_size, 0, "a --league_size of 0"), 0}},
           .range = {0, 0.99}, .scope = kStored, .needs = WithLeague(),
           .help = "The share of a league's games in which the policy has every seat.")
SB_SETTING(double, league_focus, .value = 2, .range = {0, 10}, .scope = kStored,
           .needs = WithLeague(),
           .help = "An opponent is drawn by the share of the points that it takes, to this power. "
                   "0 draws all alike.")
SB_SETTING(double, league_exploring_share, .value = 0, .range = {0, 0.95}, .scope = kStored,
           .needs = WithLeague(),
           .help = "The share of a snapshot's games in which it makes some of its choices at "
                   "random. Those games are not rated.")
SB_SETTING(std::string, fixed_opponents, .scope = kLocal,
           .help = "Runs, checkpoints or random, with commas between them, that stay in the league. "
                   "The run keeps copies, so a resume need not name them.")

SB_GROUP("Gymnasium")
SB_SETTING(std::string, env_pickle, .scope = kHandedOn, .families = {kGym}, .used_by = kPlaying,
           .help = "The file in which springbok.train saved the code of a python: level, or of an "
                   "id that its caller had registered.")
SB_SETTING(std::string, image_layout, .value = "auto",
           .if_not_stored = {{On({kGym}), "guess"}},
           .scope = kFixed, .families = {kGym}, .used_by = kRunning,
           .help = "Which Boxes are images: auto, channels_first, channels_last, flat or guess; or "
                   "by observation, as in map=channels_first,depth=flat.")
SB_SETTING(std::string, text_tokens, .value = "bytes",
           .if_not_stored = {{On({kGym}), "words"}},
           .choices = "bytes|words", .scope = kFixed, .families = {kGym}, .used_by = kRunning,
           .help = "bytes keeps all texts apart. words hashes the first 16, without case or "
                   "punctuation.")
SB_SETTING(std::string, action_mask, .value = "auto",
           .if_not_stored = {{On({kGym}), "at_reset"}},
           .choices = "auto|always|none|at_reset", .scope = kFixed, .families = {kGym},
           .used_by = kRunning,
           .help = "auto uses masks if the first reset shows one, and refuses one that comes only "
                   "later, which always uses and at_reset ignores.")
SB_SETTING(bool, open_action_bounds, .value = true,
           .if_not_stored = {{On({kGym}), false}},
           .scope = kFixed, .families = {kGym}, .used_by = kRunning,
           .help = "A Box action may go as far as it likes where it has no bound. Without this it "
                   "starts at 0 whatever its other bound, and is drawn towards -1 to 1.")
SB_SETTING(std::string, vector_env, .value = "auto",
           .if_not_stored = {{On({kGym}), "never"}},
           .choices = "auto|always|never", .scope = kAgreed, .families = {kGym},
           .used_by = kRunning,
           .help = "Whether games come from an id's vector entry point. auto takes it if there is "
                   "no other; or from 64 --envs_per_actor on, if both have the same spaces and "
                   "there are no masks or --env_options.")
SB_SETTING(bool, step_in_halves, .value = false,
           .defaults = {{ActorsHaveTimeToSpare(), true}},
           .if_not_stored = {{Always(), false}},
           .scope = kAgreed, .families = {kGym},
           .used_by = kRunning,
           .help = "Python steps one half of an actor's games while the other's actions are "
                   "computed. That takes twice the messages, and two vector environments.")

SB_GROUP("Atari")
SB_SETTING(int, frame_stack, .value = 4, .range = {1, 64}, .scope = kFixed | kShapesInput,
           .families = {kAtari}, .used_by = kRunning,
           .help = "Latest observations that the policy sees.")
SB_SETTING(int, noop_max, .value = 30, .range = {0, 1e4}, .scope = kAgreed | kShapesTask,
           .families = {kAtari}, .used_by = kRunning,
           .help = "A game starts with 1 to this many frames of no action.")
SB_SETTING(double, sticky_action_probability, .value = 0,
           .defaults = {{IdAsksForStickyActions(), 0.25}},
           .range = {0, 1}, .scope = kAgreed | kShapesTask, .families = {kAtari},
           .used_by = kRunning,
           .help = "The chance, on each frame, that the action before is repeated instead.")
SB_SETTING(bool, frame_skip_from_id, .value = true,
           .if_not_stored = {{IdHasFrameSkip(), false}},
           .scope = kAgreed | kShapesTask, .families = {kAtari},
           .needs = IdHasFrameSkip(),
           .used_by = kRunning,
           .help = "An id such as Pong-v4 has Gymnasium's frame skip, 2 to 4 at random. Giving a "
                   "new run --num_action_repeats turns this off.")
SB_SETTING(bool, life_loss_ends_episode, .value = true, .scope = kAgreed, .families = {kAtari},
           .used_by = kRunning,
           .help = "A lost life ends an episode for learning. Reported returns are always of whole "
                   "games.")
SB_SETTING(bool, full_action_space, .value = false,
           .defaults = {{SeveralAtariGames(), true}},
           .scope = kFixed, .families = {kAtari}, .used_by = kRunning,
           .help = "All 18 actions, not the game's minimal set.")
SB_SETTING(int, max_episode_frames, .value = 108000, .range = {1, 2e9},
           .scope = kAgreed | kShapesTask, .families = {kAtari}, .used_by = kRunning,
           .help = "Emulator frames after which a game is truncated.")
SB_SETTING(std::string, rom_path, .scope = kHandedOn, .families = {kAtari},
           .used_by = kPlaying | kCheck,
           .help = "A folder of ROMs named like pong.bin, or one ROM. Without it: $ALE_ROMS_DIR, "
                   "or else the ROMs that scripts/build fetched, or those of an installed ale-py.")

SB_GROUP("DeepMind Lab")
SB_SETTING(std::string, dmlab_path, .scope = kHandedOn, .families = {kDmlab}, .used_by = kPlaying,
           .help = "An installed deepmind_lab package, or a runfiles folder. Without it: "
                   "$DMLAB_PATH, or else the package of a Python on PATH.")
SB_SETTING(std::string, dataset_path, .scope = kHandedOn, .families = {kDmlab}, .used_by = kPlaying,
           .help = "The folder of images that two psychlab levels need; dummy runs them on plain "
                   "colours.")
SB_SETTING(int, dmlab_action_set, .value = 9, .choices = "9|15", .scope = kFixed,
           .families = {kDmlab}, .used_by = kRunning,
           .help = "The paper's 9 actions, or 15 with finer turns and looking up and down.")
SB_SETTING(std::string, dmlab_cache, .scope = kHandedOn, .families = {kDmlab}, .used_by = kPlaying,
           .help = "Where compiled maps are kept. Without it: ~/.cache/springbok/dmlab_levels.")
SB_SETTING(int, dmlab_episode_seeds, .value = 0, .range = {0, 2e9}, .scope = kAgreed | kShapesTask,
           .families = {kDmlab}, .used_by = kLearning | kActor,
           .help = "Training draws its episodes from only this many seeds, so that their maps come "
                   "from the cache; 0 is no limit.")

SB_GROUP("StarCraft II")
SB_SETTING(std::string, sc2_path, .scope = kHandedOn, .families = {kSc2},
           .used_by = kPlaying | kSc2Probe,
           .help = "The game's folder, from which each environment launches its own. Without it: "
                   "$SC2PATH, or else ~/StarCraftII.")
SB_SETTING(std::string, sc2_port, .scope = kHandedOn, .families = {kSc2},
           .used_by = kRunning | kSc2Probe,
           .help = "Attaches to games that are already running, one for each environment or agent, "
                   "as in 5000 or 5000,5002-5005.")
SB_SETTING(std::string, sc2_host, .value = "127.0.0.1", .scope = kHandedOn, .families = {kSc2},
           .needs = Unless(&Settings::sc2_port, "", "games at a --sc2_port"),
           .used_by = kPlaying | kSc2Probe,
           .help = "Where those games are.")
SB_SETTING(double, sc2_timeout_secs, .value = 120, .range = {0.1, 1e6}, .scope = kHandedOn,
           .families = {kSc2}, .used_by = kPlaying | kSc2Probe,
           .help = "How long a game may take to start, or to answer, before it is given up.")
SB_SETTING(Sc2Players, sc2_players, .value = Sc2Players::kAuto,
           .if_not_stored = {{NoMiniGame(), Sc2Players::kTwo}},
           .choices = "auto|1|2", .scope = kAgreed | kShapesTask, .families = {kSc2},
           .needs = OneSc2Agent(),
           .used_by = kRunning | kSc2Probe,
           .help = "1 plays alone, and 2 against the bot. auto is 1 for a map that is in "
                   "mini_games, keeps its own score, or has no place for a bot.")
SB_SETTING(Sc2Reward, sc2_reward, .value = Sc2Reward::kAuto,
           .if_not_stored = {{NoMiniGame(), Sc2Reward::kOutcome}},
           .choices = "auto|score|outcome", .scope = kAgreed | kShapesTask, .families = {kSc2},
           .needs = NoSmac(), .used_by = kRunning,
           .help = "The score's change, or 1, -1 or 0 at the end. auto is the score when alone, or "
                   "if the map keeps its own.")
SB_SETTING(Sc2Race, sc2_race, .value = Sc2Race::kTerran, .choices = "terran|zerg|protoss",
           .scope = kFixed, .families = {kSc2},
           .needs = NoMiniGame(),
           .used_by = kRunning | kSc2Probe,
           .help = "Ours, but for the seven mini-games.")
SB_SETTING(Sc2Race, sc2_bot_race, .value = Sc2Race::kRandom,
           .choices = "terran|zerg|protoss|random", .scope = kAgreed | kShapesTask,
           .families = {kSc2},
           .needs = MayHaveBot(),
           .used_by = kRunning | kSc2Probe,
           .help = "The bot's.")
SB_SETTING(Sc2Difficulty, sc2_difficulty, .value = Sc2Difficulty::kVeryEasy,
           .defaults = {{OnSmac(), Sc2Difficulty::kVeryHard}},
           .choices = "very_easy|easy|medium|medium_hard|hard|harder|very_hard|cheat_vision|"
                      "cheat_money|cheat_insane",
           .scope = kAgreed | kShapesTask, .families = {kSc2},
           .needs = Either(MayHaveBot(), OnSmac()),
           .used_by = kRunning | kSc2Probe,
           .help = "The bot's.")
SB_SETTING(int, sc2_max_episode_loops, .value = 0, .range = {0, 524000},
           .scope = kAgreed | kShapesTask, .families = {kSc2}, .needs = NoSmac(),
           .used_by = kRunning,
           .help = "Game loops after which an episode is truncated; 0 is twice the time of one of "
                   "the seven mini-games, or else 28800.")
SB_SETTING(int, sc2_relaunch_episodes, .value = 200, .range = {0, 1e9}, .scope = kSuggested,
           .families = {kSc2},
           .needs = When(&Settings::sc2_port, "", "launched games, not those at a --sc2_port"),
           .used_by = kRunning,
           .help = "A launched game is replaced after this many episodes, to free what it leaks; 0 "
                   "is never.")
SB_SETTING(std::string, sc2_replay_dir, .scope = kHandedOn, .families = {kSc2}, .used_by = kPlaying,
           .help = "Saves replays in this folder.")
SB_SETTING(int, sc2_replay_every, .value = 1, .range = {1, 1e9}, .scope = kSuggested,
           .families = {kSc2},
           .needs = Either(Unless(&Settings::sc2_replay_dir, "", "a --sc2_replay_dir"),
                           Unless(&Settings::task, -1, "actors that are started apart")),
           .used_by = kRunning,
           .help = "Of each environment's episodes, one in this many is saved.")
SB_SETTING(std::string, sc2_map, .value = "MoveToBeacon", .scope = kProcess,
           .only_for = {kSc2Probe},
           .help = "The map, or map file, on which sc2-probe creates a game.")

SB_GROUP("Model")
SB_SETTING(ModelChoice, model, .value = {Architecture::kNature},
           .defaults = {{On({kDmlab}), {Architecture::kDeep}},
                        {On({kSc2}), {Architecture::kMlp}},
                        {On({kToy}), {Architecture::kMlp}},
                        {OnUsersLevels(), {Architecture::kAuto}}},
           .choices = "shallow|nature|deep|mlp|auto", .scope = kFixed | kToOwnActors,
           .used_by = kRunning | kExport,
           .help = "The network's torso. auto is shallow for images, and mlp for the rest. "
                   "A file is from springbok.save_torso.")
SB_SETTING(std::string, model_checksum, .scope = kFixed,
           .needs = ModelIsFile(),
           .used_by = kRunning | kExport,
           .help = "Taken from that file, so that all of a run's processes and starts have the "
                   "same one.")
SB_SETTING(std::vector<int>, hidden_sizes, .value = {128, 128},
           .defaults = {{OnUsersLevels(), {64, 64}}},
           .if_not_stored = {{Always(), {128, 128}}},
           .range = {1, 65536}, .scope = kFixed, .needs = MayHaveMlp(), .used_by = kRunning | kExport,
           .help = "The units of each layer of an mlp torso.")
SB_SETTING(Activation, activation, .value = Activation::kRelu,
           .defaults = {{ModelIsAuto(), Activation::kTanh}},
           .choices = "relu|tanh|elu", .scope = kFixed, .needs = MayHaveMlp(),
           .used_by = kRunning | kExport,
           .help = "After each of those layers.")
SB_SETTING(bool, layer_norm, .value = false, .scope = kFixed, .needs = MayHaveMlp(),
           .used_by = kRunning | kExport,
           .help = "Normalises each of those layers before its activation.")
SB_SETTING(bool, separate_value_torso, .value = false,
           .defaults = {{OnUsersLevels(), true}},
           .if_not_stored = {{Always(), false}},
           .scope = kFixed, .needs = MayHaveMlp(), .used_by = kRunning | kExport,
           .help = "The value has its own copy of each mlp torso. It shares all else with the "
                   "policy.")
SB_SETTING(bool, state_dependent_deviation, .value = true,
           .defaults = {{OnUsersLevels(), false}},
           .if_not_stored = {{Always(), true}},
           .scope = kFixed, .needs = MayHaveContinuousActions(), .used_by = kRunning | kExport,
           .help = "A continuous action's standard deviation is an output of the network, of at "
                   "least 0.1. Without this it is one learnt number, which may fall to 0.00005.")
SB_SETTING(double, initial_deviation, .value = 1,
           .defaults = {{.when = HasManyActionValues(), .compute = DeviationForManyValues,
                         .words = "for over 3 continuous values 2.5 / their number, and at least "
                                  "0.15"}},
           .if_not_stored = {{Always(), 1}},
           .range = {0.11, 2.7}, .scope = kStored | kUnchanging,
           .needs = MayHaveContinuousActions(),
           .help = "That deviation at the start, where 1 is half of the action's range.")
SB_SETTING(bool, use_lstm, .value = false,
           .defaults = {{On({kDmlab}), true}},
           .scope = kFixed, .used_by = kRunning | kExport,
           .help = "Adds an LSTM of 256 units.")
SB_SETTING(bool, use_last_action_reward, .value = true,
           .defaults = {{On({kSc2}), false}, {OnUsersLevels(), false}},
           .scope = kFixed, .used_by = kRunning | kExport,
           .help = "Shows the network its last action, and its last reward clipped to 1.")
SB_SETTING(bool, normalize_input, .value = false,
           .defaults = {{OnUsersLevels(), true}},
           .scope = kFixed, .used_by = kRunning | kExport,
           .help = "Standardises each pixel or vector element by its own mean and variance.")
SB_SETTING(int64_t, normalize_frames, .value = 1'300'000,
           .defaults = {{OnUsersLevels(), 1'000'000'000'000'000}},
           .range = {0, 1e15}, .scope = kStored,
           .needs = When(&Settings::normalize_input, true, "--normalize_input"),
           .help = "Frames over which those statistics are gathered.")
SB_SETTING(bool, widen_input_scale, .value = true,
           .if_not_stored = {{Always(), false}},
           .scope = kSuggested, .needs = InputStatisticsEnd(),
           .help = "After those, an element that outgrows its statistics has its variance raised "
                   "until it is no longer clamped.")

SB_GROUP("Loss")
SB_SETTING(PolicyLoss, loss, .value = PolicyLoss::kVtrace,
           .defaults = {{On({kSc2, kGym, kPlugin}), PolicyLoss::kPpo},
                        {NamesSeats(), PolicyLoss::kPpo},
                        {AddsUpGradients(), PolicyLoss::kVtrace}},
           .if_not_stored = {{Always(), PolicyLoss::kVtrace}},
           .choices = "vtrace|ppo", .scope = kStored | kUnchanging,
           .help = "The policy's loss. The value's targets are V-trace's in both.")
SB_SETTING(int, batch_size, .value = 32,
           .defaults = {{On({kDmlab}), 2},
                        {On({kSc2}), 8},
                        {On({kToy}), 16},
                        {OnUsersLevels(), 16},
                        {WithPpo(), 32},
                        {Sc2WithPpo(), 16}},
           .range = {1, 1e7}, .scope = kStored,
           .help = "Unrolls in one update.")
SB_SETTING(int, unroll_length, .value = 20,
           .defaults = {{On({kDmlab}), 100},
                        {On({kSc2}), 16},
                        {On({kToy}), 10},
                        {OnUsersLevels(), 32},
                        {WithPpo(), 64},
                        {Sc2WithPpo(), 32}},
           .range = {1, 1e6}, .scope = kAgreed, .used_by = kLearning | kActor,
           .help = "Agent steps in one unroll.")
SB_SETTING(double, discounting, .value = 0.99,
           .defaults = {{Both(OnUsersLevels(), HasDiscreteActionsOnly()), 0.997},
                        {HasWideVector(), 0.99},
                        {Both(OnUsersLevels(), HasFewActionValues()), 0.993},
                        {Both(OnUsersLevels(), HasManyActionValues()), 0.995},
                        {HasImages(), 0.99}},
           .range = {0, 1}, .scope = kStored,
           .help = "The discount of one agent step.")
SB_SETTING(kernels::RewardClipping, reward_clipping, .value = kernels::RewardClipping::kAbsOne,
           .defaults = {{On({kSc2}), kernels::RewardClipping::kNone},
                        {OnUsersLevels(), kernels::RewardClipping::kNone}},
           .choices = "abs_one|soft_asymmetric|none", .scope = kStored,
           .help = "How rewards are squashed for learning.")
SB_SETTING(double, baseline_cost, .value = 0.5, .range = {0, 1e6}, .scope = kStored,
           .help = "The weight of the value loss.")
SB_SETTING(double, entropy_cost, .value = 0.01,
           .defaults = {{On({kDmlab}), 0.00025}, {Both(On({kSc2}), WithVtrace()), 0.003},
                        {HasManyActionValues(), 0}},
           .range = {0, 1e6}, .scope = kStored,
           .help = "The weight of the entropy bonus.")
SB_SETTING(Decay, entropy_schedule, .value = Decay::kConstant,
           .defaults = {{Both(OnUsersLevels(), HasFewActionValues()), Decay::kLinear}},
           .if_not_stored = {{Always(), Decay::kConstant}},
           .choices = "constant|linear|cosine", .scope = kStored,
           .help = "With linear or cosine, that weight falls to 0 at --total_environment_frames.")
SB_SETTING(double, log_barrier_cost, .value = 0, .range = {0, 1e6}, .scope = kStored,
           .help = "The weight of the KL divergence from uniform play to the policy, which keeps "
                   "every allowed discrete choice in use. It has no schedule.")
SB_SETTING(bool, normalize_advantages, .value = false,
           .defaults = {{OnUsersLevels(), true}, {WithPpo(), true}},
           .if_not_stored = {{Always(), false}},
           .scope = kStored,
           .help = "Gives each batch's advantages a mean of 0 and a standard deviation of 1.")
SB_SETTING(double, action_bound_cost, .value = 1, .range = {0, 1e6}, .scope = kStored,
           .needs = MayHaveContinuousActions(),
           .help = "Keeps a continuous action's mean inside its bounds. A plug-in's are -1 and 1, "
                   "so use 0 if it has none.")
SB_SETTING(double, vtrace_lambda, .value = 1,
           .defaults = {{Either(OnUsersLevels(), WithPpo()), 0.95},
                        {On({kSc2}), 0.9},
                        {Both(OnUsersLevels(), HasDiscreteActionsOnly()), 0.97},
                        {Both(OnUsersLevels(), HasWideVector()), 0.95},
                        {Both(OnUsersLevels(), HasFewActionValues()), 0.94},
                        {HasManyActionValues(), 0.9},
                        {Both(OnUsersLevels(), HasImages()), 0.95}},
           .range = {0, 1}, .scope = kStored,
           .help = "Below 1, trades variance for bias.")
SB_SETTING(double, vtrace_clip_rho, .value = 1,
           .defaults = {{Either(OnUsersLevels(), WithPpo()), 3}},
           .range = {1e-6, 1e30}, .scope = kStored,
           .help = "Caps the importance ratio in the value targets.")
SB_SETTING(double, vtrace_clip_pg_rho, .value = 1,
           .defaults = {{Either(OnUsersLevels(), WithPpo()), 3}},
           .range = {1e-6, 1e30}, .scope = kStored,
           .help = "Caps it in the policy gradient.")
SB_SETTING(double, vtrace_clip_c, .value = 1,
           .defaults = {{OnUsersLevels(), 1.5}, {WithPpo(), 3}},
           .range = {0, 1e30}, .scope = kStored,
           .help = "Caps it in the trace.")
SB_SETTING(bool, popart, .value = false,
           .defaults = {{On({kSc2}), true}, {OnUsersLevels(), true}},
           .scope = kFixed, .used_by = kRunning | kExport,
           .help = "Normalises each level's values by their own mean and spread, so that all "
                   "levels weigh alike whatever their rewards.")
SB_SETTING(double, popart_rate, .value = 0.0003,
           .defaults = {{OnUsersLevels(), 0.001}, {WithPpo(), 0.003}},
           .range = {0, 0.999}, .scope = kStored,
           .needs = When(&Settings::popart, true, "--popart"),
           .help = "How far one unroll moves those statistics.")

SB_GROUP("Replay")
SB_SETTING(double, replay_fraction, .value = 0,
           .defaults = {{Both(OnUsersLevels(), WithVtrace()), 0.9375}},
           .range = {0, 0.99}, .scope = kStored,
           .help = "The share of each batch that is drawn from the latest unrolls. Their frames "
                   "are not counted again.")
SB_SETTING(int64_t, replay_capacity, .value = 1000,
           .defaults = {{OnUsersLevels(), 256},
                        {Unless(&Settings::replay_bytes, 0, "a --replay_bytes"), 1'000'000'000}},
           .range = {1, 1e9}, .scope = kStored, .needs = WithReplay(),
           .help = "The most unrolls that those are drawn from, on each learner.")
SB_SETTING(int64_t, replay_bytes, .value = 0, .range = {0, 1e15}, .scope = kStored,
           .needs = WithReplay(),
           .help = "The most memory that they take, as in 8e9. 0 is a quarter of the learner's "
                   "share of its machine, or 2e9 with --deterministic.")
SB_SETTING(int64_t, replay_refill, .value = 2048, .range = {0, 1e9}, .scope = kStored,
           .needs = WithReplay(),
           .help = "A resumed run's buffer is empty, so its rate of updates rises from 0 over this "
                   "many unrolls.")
SB_SETTING(double, trust_region, .value = 0, .range = {0, 1e6}, .scope = kAgreed,
           .used_by = kLearning | kActor,
           .help = "Leaves out each step at which the actor's policy is further than this from the "
                   "learner's, by LASER's KL divergence; 0 is no limit.")

SB_GROUP("PPO")
SB_SETTING(int, ppo_epochs, .value = 4,
           .defaults = {{On({kSc2}), 2}, {OnUsersLevels(), 10}, {HasImages(), 4}},
           .range = {1, 1e4}, .scope = kStored, .needs = WithPpo(),
           .help = "Passes over each batch.")
SB_SETTING(int, ppo_minibatches, .value = 1,
           .defaults = {{.when = WithPpo(), .compute = DefaultMinibatches,
                         .words = "for ppo one for each 256 steps, or 128 of StarCraft II"}},
           .range = {1, 1e6}, .scope = kStored, .needs = WithPpo(),
           .help = "Optimizer steps in each pass. Steps are shuffled among them, or with an LSTM "
                   "whole unrolls.")
SB_SETTING(double, ppo_clip, .value = 0.2,
           .defaults = {{HasFewActionValues(), 0.3}},
           .range = {1e-6, 1e6}, .scope = kStored, .needs = WithPpo(),
           .help = "An action earns nothing for a change of its probability by more than this "
                   "share.")
SB_SETTING(double, ppo_max_kl, .value = 0.1, .range = {0, 1e6}, .scope = kStored,
           .needs = WithPpo(),
           .help = "A batch's steps end when a minibatch's KL divergence from the policy before "
                   "them exceeds this; 0 is never.")
SB_SETTING(bool, ppo_renew_advantages, .value = false,
           .defaults = {{HasManyActionValues(), true}},
           .scope = kStored, .needs = WithPpo(),
           .help = "Finds the targets and advantages again before each pass, with the values as "
                   "they are then.")

SB_GROUP("Optimizer")
SB_SETTING(kernels::Optimizer, optimizer, .value = kRmsProp,
           .defaults = {{On({kSc2}), kAdam}, {OnUsersLevels(), kAdam}, {WithPpo(), kAdam}},
           .choices = "rmsprop|rmsprop_centered|rmsprop_torch|adam", .scope = kStored | kUnchanging,
           .help = "rmsprop is TensorFlow's form, as in the paper; rmsprop_torch is PyTorch's.")
SB_SETTING(double, learning_rate, .value = 0.0006,
           .defaults = {{On({kDmlab}), 0.00048},
                        {On({kToy}), 0.002},
                        {WithPpo(), 0.0005},
                        {On({kSc2, kGym, kPlugin}), 0.001},
                        {Both(OnUsersLevels(), Either(HasImages(), HasWideVector())), 0.0005},
                        {Both(Both(OnUsersLevels(), WithVtrace()), HasFewActionValues()), 0.0003},
                        {.when = HasManyActionValues(), .compute = RateForManyValues,
                         .words = "for over 3 continuous values 0.001 times their default "
                                  "--initial_deviation, or with vtrace 0.0003 times"}},
           .range = {0, 10}, .scope = kStored,
           .help = "At the start.")
SB_SETTING(Decay, learning_rate_schedule, .value = Decay::kLinear,
           .choices = "constant|linear|cosine", .scope = kStored,
           .help = "With linear or cosine, the rate falls to 0 at --total_environment_frames.")
SB_SETTING(double, average_weights, .value = 0, .range = {0, 1}, .scope = kStored,
           .help = "The run ends with the mean of its weights over this last share of its frames; "
                   "with 0, with the last weights.")
SB_SETTING(double, decay, .value = 0.99,
           .defaults = {{When(&Settings::optimizer, kAdam, "adam"), 0.999},
                        {When(&Settings::optimizer, kRmsPropCentered, "rmsprop_centered"), 0.95}},
           .range = {0, 0.999999}, .scope = kStored,
           .help = "Of the mean square; Adam's beta 2.")
SB_SETTING(double, momentum, .value = 0,
           .defaults = {{When(&Settings::optimizer, kAdam, "adam"), 0.9}},
           .range = {0, 0.999999}, .scope = kStored,
           .help = "Also Adam's beta 1.")
SB_SETTING(double, epsilon, .value = 0.01,
           .defaults = {{On({kDmlab}), 0.1},
                        {When(&Settings::optimizer, kAdam, "adam"), 1e-8},
                        {When(&Settings::optimizer, kRmsPropCentered, "rmsprop_centered"), 0.0001}},
           .range = {1e-20, 1e6}, .scope = kStored,
           .help = "Keeps the step's divisor above 0.")
SB_SETTING(double, max_grad_norm, .value = 40,
           .defaults = {{On({kDmlab}), 0}},
           .range = {0, 1e30}, .scope = kStored,
           .help = "A longer gradient is scaled down to this norm; 0 turns that off.")

SB_GROUP("Processes and hardware")
SB_SETTING(Job, job_name, .value = Job::kLearner, .choices = "learner|actor", .scope = kProcess,
           .used_by = kLearning | kActor,
           .help = "This process's role.")
SB_SETTING(int, task, .value = -1, .range = {-1, 1e6}, .scope = kProcess,
           .used_by = kLearning | kActor,
           .help = "This process's number within its role. With -1 a learner starts its actors "
                   "here, and an actor is given a number by the learner.")
SB_SETTING(std::string, learner_address, .value = "127.0.0.1:8000", .scope = kProcess,
           .used_by = kLearning | kActor | kStatus,
           .help = "Where the learner listens and actors connect. With --task=-1, a free loopback "
                   "port is used unless this is given.")
SB_SETTING(int, num_actors, .value = 4,
           .defaults = {{.compute = DefaultActors,
                         .words = "one for each core, while their environments make at most 64 "
                                  "batches of fresh unrolls for Atari, 2 for StarCraft II and 8 "
                                  "for the rest, or with ppo 4 for Atari and 2 for the rest; or an "
                                  "eighth of --replay_capacity, for Gymnasium or a plug-in that "
                                  "replays over 0.75"},
                        {On({kDmlab}), 4}},
           .range = {1, 1e5}, .scope = kStored,
           .help = "Actor processes, of all learners together.")
SB_SETTING(int, envs_per_actor, .value = 16,
           .defaults = {{.compute = DefaultEnvironments,
                         .words = "4 to 32, from 1 for more than 4 actors of Gymnasium or a "
                                  "plug-in, 1 to 8 for DeepMind Lab or 1 to 2 for StarCraft II, "
                                  "for about two batches of fresh unrolls in all, or half a batch "
                                  "with ppo; more if a level would have none, or if sending "
                                  "weights would bound an Atari run; with --sc2_port, its games "
                                  "shared out"}},
           .range = {1, 65536}, .scope = kSuggested, .used_by = kLearning | kActor,
           .help = "Environments that an actor steps together.")
SB_SETTING(int, actor_niceness, .value = 0, .range = {0, 19}, .scope = kSuggested,
           .used_by = kLearning | kActor,
           .help = "Lowers the actors' priority, as nice does. Where the learner has most of the "
                   "work, they then fill its pauses instead of interrupting it.")
SB_SETTING(DeviceChoice, device, .value = DeviceChoice::kAuto, .choices = "auto|cpu|cuda",
           .scope = kLocal, .used_by = kLearning | kCheck,
           .help = "Where the learner computes. Actors never use a GPU.")
SB_SETTING(bool, cuda_graphs, .value = true, .scope = kLocal,
           .help = "A GPU records its work as CUDA graphs and replays them. Without this it is "
                   "given one kernel at a time, which is slower but easier to debug.")
SB_SETTING(PrecisionChoice, precision, .value = PrecisionChoice::kAuto,
           .choices = "auto|float32|bfloat16", .scope = kSuggested, .used_by = kRunning,
           .help = "Of the torso; auto is bfloat16 where the hardware has it.")
SB_SETTING(InferencePlace, inference, .value = InferencePlace::kActor, .choices = "actor|learner",
           .scope = kAgreed, .used_by = kLearning | kActor,
           .help = "Where the policy runs for acting. With learner, actors send their "
                   "observations, and the learner batches them on its device.")
SB_SETTING(int, inference_batch_size, .value = 256, .range = {1, 1e5}, .scope = kStored,
           .needs = When(&Settings::inference, InferencePlace::kLearner, "--inference=learner"),
           .help = "The most observations in such a batch.")
SB_SETTING(double, inference_timeout_ms, .value = 2, .range = {0, 1e4}, .scope = kStored,
           .needs = When(&Settings::inference, InferencePlace::kLearner, "--inference=learner"),
           .help = "The longest that the learner waits for one to fill.")
SB_SETTING(int, learner_threads, .value = 0, .range = {0, 1024}, .scope = kLocal,
           .help = "CPU threads of the learner; 0 chooses them from the model and the cores.")
SB_SETTING(double, peer_timeout_secs, .value = 300, .range = {0.5, 1e9}, .scope = kHandedOn,
           .used_by = kLearning | kActor | kStatus,
           .help = "How long an actor waits for a silent learner, and a learner for a sign of "
                   "work, before failing.")
SB_SETTING(double, actor_timeout_secs, .value = 240, .range = {0.5, 1e9}, .scope = kLocal,
           .needs = TrainsOrTestsUsersLevel(),
           .used_by = kRunning,
           .help = "An actor that is silent for this long is warned of, and replaced if its "
                   "learner or a workers file started it. A test, and a run's start, wait this "
                   "long for a gym: or plugin: level.")
SB_SETTING(int64_t, max_policy_lag, .value = 0, .range = {0, 1e15}, .scope = kStored,
           .needs = When(&Settings::deterministic, false, "a run without --deterministic"),
           .help = "Unrolls that arrive more updates late than this are dropped. 0 is 20 times the "
                   "usual lag and at least 200, or no limit for several levels.")

SB_GROUP("Cluster")
SB_SETTING(int, num_learners, .value = 1, .range = {1, 4096}, .scope = kLocal,
           .help = "Learner processes. Each takes a batch from its own actors, and their gradients "
                   "are summed.")
SB_SETTING(int, sync_every, .value = 1, .range = {1, 1e6}, .scope = kStored,
           .help = "Batches between two exchanges among the learners.")
SB_SETTING(SyncChoice, sync_mode, .value = SyncChoice::kGlobal, .choices = "global|local",
           .scope = kStored,
           .needs = Either(SeveralLearners(),
                           Unless(&Settings::sync_every, 1, "a --sync_every above 1")),
           .help = "In between, global adds the gradients up for one shared update; with local "
                   "each learner updates its own weights, and these are averaged.")
SB_SETTING(double, sync_timeout_secs, .value = 60, .range = {1, 1e6}, .scope = kLocal,
           .needs = SeveralLearners(),
           .help = "How long a learner waits for another that has gone silent, before it saves and "
                   "fails.")
SB_SETTING(std::string, rendezvous_address, .value = "127.0.0.1:29500", .scope = kProcess,
           .needs = NumLearnersGiven(),
           .help = "Where the learners meet: an address of the first. Without it: $MASTER_ADDR and "
                   "$MASTER_PORT, or a free port if the first starts the others.")
SB_SETTING(std::string, sync_interface, .scope = kLocal,
           .needs = NumLearnersGiven(),
           .help = "The network interface for gradients. Without it: the one that leads to the "
                   "rendezvous.")
SB_SETTING(std::string, key_file, .scope = kToOwnActors,
           .used_by = kLearning | kActor | kStatus | kKeygen,
           .help = "A file from springbok keygen. Only actors and learners with the same file get "
                   "in, and their traffic is encrypted.")
SB_SETTING(bool, insecure, .value = false, .scope = kProcess,
           .needs = Either(SeveralLearners(),
                           When(&Settings::key_file, "", "a run without a --key_file")),
           .used_by = kLearning | kActor,
           .help = "Lets traffic that no key protects leave loopback: that of a learner without a "
                   "--key_file, and NCCL's between machines.")
SB_SETTING(std::string, http_address, .scope = kProcess,
           .help = "Serves /healthz, /readyz, /status and Prometheus's /metrics at this HOST:PORT.")
SB_SETTING(std::string, workers_csv_path, .scope = kProcess, .used_by = kWorkers,
           .help = "A table with a row for each process. They are started here or through ssh.")
SB_SETTING(std::string, remote_program, .scope = kProcess, .used_by = kWorkers,
           .help = "Springbok's path on those machines. Without it: the same as here, or else on "
                   "their PATH.")
SB_SETTING(std::string, ssh_config, .scope = kProcess, .used_by = kWorkers,
           .help = "A file for ssh to read in place of ~/.ssh/config.")
SB_SETTING(bool, dry_run, .value = false, .scope = kProcess, .only_for = {kTrain},
           .help = "Says which processes would run where, and starts none.")

SB_GROUP("Commands")
SB_SETTING(double, bench_secs, .value = 15, .range = {0.1, 1e5}, .scope = kProcess,
           .only_for = {kBench},
           .help = "How long bench times a whole run.")
SB_SETTING(std::string, output, .scope = kProcess, .only_for = {kTest, kReport, kExport},
           .help = "Where a test, report or export writes, instead of into the run.")
SB_SETTING(bool, json, .value = false, .scope = kProcess,
           .only_for = {kTest, kStatus, kCheck, kBench, kSc2Probe, kMatch},
           .help = "Prints one line of JSON instead of text.")
