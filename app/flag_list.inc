// Every flag: SB_FLAG(type, name, default, scope, rule, help), under SB_GROUP(title). Defaults are
// Atari's; settings.cc has those that differ by family, optimizer or machine. Choices are in the
// order of their enum.

SB_GROUP("Run")
SB_FLAG(Text, flagfile, "", kProcess, Any(),
        "Reads flags from this file, one to a line. Later flags override earlier ones.")
SB_FLAG(Text, logdir, "", kProcess, Any(),
        "The run's folder. If it holds a checkpoint, the run resumes with its settings. Without "
        "it: a new folder under runs/, or with --mode=test the newest there.")
SB_FLAG(Text, mode, "train", kProcess, OneOf("train|test"),
        "Trains, or plays whole games with a checkpoint.")
SB_FLAG(Text, checkpoint, "newest", kProcess, Any(),
        "Which one --mode=test, export and --init_from take: newest, best, its number of frames, or a file.")
SB_FLAG(Text, record, "", kProcess, Any(),
        "With --mode=test, writes the first game to this .gif, or through ffmpeg to this .mp4.")
SB_FLAG(Text, init_from, "", kLocal, Any(),
        "A checkpoint, or a run, whose weights a new run starts from. A resume refuses any but its own.")
SB_FLAG(Count, test_num_episodes, 10, kProcess, Range(1, 1e7),
        "Games of each level to play with --mode=test.")
SB_FLAG(Count, total_environment_frames, 1'000'000'000, kStored, Range(1, 1e15),
        "Emulator frames to learn from: agent steps times --num_action_repeats.")
SB_FLAG(Count, seed, 1, kStored, Range(0, 9e18),
        "Decides the first weights and every environment's random stream.")
SB_FLAG(bool, deterministic, false, kStored, Any(),
        "The same flags and seed give the same weights, bit for bit, with one build and one "
        "instruction set.")
SB_FLAG(double, checkpoint_secs, 60, kStored, Range(0, 1e9), "Seconds between checkpoints.")
SB_FLAG(Count, keep_checkpoints, 3, kStored, Range(1, 1e9), "How many of the newest are kept, beside the best.")

SB_GROUP("Environment")
SB_FLAG(Text, level_name, "PongNoFrameskip-v4", kFixed, Any(),
        "A toy task such as catch, an Atari game such as pong or ALE/Pong-v5, a DeepMind Lab level, "
        "sc2:MAP, gym:ID, gym:MODULE:ID, plugin:PATH, several with commas between them, atari57 or dmlab30.")
SB_FLAG(bool, partial_suite, false, kAgreed, Any(),
        "Of several levels, leaves out those that cannot load, and marks the score as partial.")
SB_FLAG(Count, max_episode_steps, 0, kAgreed, Range(0, 1e15),
        "Agent steps after which a game is truncated, in training and in tests; 0 is never.")
SB_FLAG(Count, num_action_repeats, 4, kFixed, Range(1, 1000), "Frames that each action is held for.")
SB_FLAG(Count, width, 84, kFixed, Range(1, 4096), "Of an image observation.")
SB_FLAG(Count, height, 84, kFixed, Range(1, 4096), "Of an image observation.")
SB_FLAG(Text, env_options, "", kAgreed, Any(),
        "For gymnasium.make or a plug-in, as in gravity=5,wind=True,size=(4,4).")
SB_FLAG(Text, python, "", kHandedOn, Any(),
        "The Python that runs gym: levels. Without it: the one that pip installed Springbok into, or "
        "the one from scripts/build, or else python3.")

SB_GROUP("Gymnasium")
SB_FLAG(Text, image_layout, "auto", kFixed, Any(),
        "Which Boxes are images: auto, channels_first, channels_last, flat or guess; or by "
        "observation, as in map=channels_first,depth=flat.")
SB_FLAG(Text, text_tokens, "bytes", kFixed, OneOf("bytes|words"),
        "bytes keeps all texts apart. words hashes the first 16, without case or punctuation.")
SB_FLAG(Text, action_mask, "auto", kFixed, OneOf("auto|always|none|at_reset"),
        "auto uses masks if the first reset shows one, and refuses one that comes only later, which "
        "always uses and at_reset ignores.")

SB_GROUP("Atari")
SB_FLAG(Count, frame_stack, 4, kFixed, Range(1, 64), "Latest observations that the policy sees.")
SB_FLAG(Count, noop_max, 30, kAgreed, Range(0, 1e4),
        "A game starts with 1 to this many frames of no action.")
SB_FLAG(double, sticky_action_probability, 0, kAgreed, Range(0, 1),
        "The chance, on each frame, that the action before is repeated instead.")
SB_FLAG(bool, frame_skip_from_id, true, kAgreed, Any(),
        "An id such as Pong-v4 has Gymnasium's frame skip, 2 to 4 at random. Giving a new run "
        "--num_action_repeats turns this off.")
SB_FLAG(bool, life_loss_ends_episode, true, kAgreed, Any(),
        "A lost life ends an episode for learning. Reported returns are always of whole games.")
SB_FLAG(bool, full_action_space, false, kFixed, Any(), "All 18 actions, not the game's minimal set.")
SB_FLAG(Count, max_episode_frames, 108000, kAgreed, Range(1, 2e9),
        "Emulator frames after which a game is truncated.")
SB_FLAG(Text, rom_path, "", kHandedOn, Any(),
        "A folder of ROMs named like pong.bin, or one ROM. Without it: $ALE_ROMS_DIR, or else the "
        "ROMs that scripts/build fetched, or those of an installed ale-py.")

SB_GROUP("DeepMind Lab")
SB_FLAG(Text, dmlab_path, "", kHandedOn, Any(),
        "An installed deepmind_lab package, or a runfiles folder. Without it: $DMLAB_PATH, or else "
        "the package of a Python on PATH.")
SB_FLAG(Text, dataset_path, "", kHandedOn, Any(),
        "The folder of images that two psychlab levels need; dummy runs them on plain colours.")
SB_FLAG(Text, dmlab_action_set, "9", kFixed, OneOf("9|15"),
        "The paper's 9 actions, or 15 with finer turns and looking up and down.")
SB_FLAG(Text, dmlab_cache, "", kHandedOn, Any(),
        "Where compiled maps are kept. Without it: ~/.cache/springbok/dmlab_levels.")
SB_FLAG(Count, dmlab_episode_seeds, 0, kAgreed, Range(0, 2e9),
        "Training draws its episodes from only this many seeds, so that their maps come from the "
        "cache; 0 is no limit.")

SB_GROUP("StarCraft II")
SB_FLAG(Text, sc2_path, "", kHandedOn, Any(),
        "The game's folder, from which each environment launches its own. Without it: $SC2PATH, "
        "or else ~/StarCraftII.")
SB_FLAG(Text, sc2_port, "", kHandedOn, Any(),
        "Attaches to games that are already running, one for each environment, as in 5000 or "
        "5000,5002-5005.")
SB_FLAG(Text, sc2_host, "127.0.0.1", kHandedOn, Any(), "Where those games are.")
SB_FLAG(double, sc2_timeout_secs, 120, kHandedOn, Range(0.1, 1e6),
        "How long a game may take to start, or to answer, before it is given up.")
SB_FLAG(Text, sc2_players, "auto", kAgreed, OneOf("auto|1|2"),
        "1 plays alone, and 2 against the bot. auto is 1 for a map that is in mini_games, keeps its "
        "own score, or has no place for a bot.")
SB_FLAG(Text, sc2_reward, "auto", kAgreed, OneOf("auto|score|outcome"),
        "The score's change, or 1, -1 or 0 at the end. auto is the score when alone, or if the map "
        "keeps its own.")
SB_FLAG(Text, sc2_race, "terran", kFixed, OneOf("terran|zerg|protoss"),
        "Ours, but for the seven mini-games.")
SB_FLAG(Text, sc2_bot_race, "random", kAgreed, OneOf("terran|zerg|protoss|random"), "The bot's.")
SB_FLAG(Text, sc2_difficulty, "very_easy", kAgreed,
        OneOf("very_easy|easy|medium|medium_hard|hard|harder|very_hard|cheat_vision|cheat_money|"
              "cheat_insane"),
        "The bot's.")
SB_FLAG(Count, sc2_max_episode_loops, 0, kAgreed, Range(0, 524000),
        "Game loops after which an episode is truncated; 0 is twice the time of one of the seven "
        "mini-games, or else 28800.")
SB_FLAG(Count, sc2_relaunch_episodes, 200, kSuggested, Range(0, 1e9),
        "A launched game is replaced after this many episodes, to free what it leaks; 0 is never.")
SB_FLAG(Text, sc2_replay_dir, "", kHandedOn, Any(), "Saves replays in this folder.")
SB_FLAG(Count, sc2_replay_every, 1, kSuggested, Range(1, 1e9),
        "Of each environment's episodes, one in this many is saved.")
SB_FLAG(Text, sc2_map, "MoveToBeacon", kProcess, Any(),
        "The map, or map file, on which sc2-probe creates a game.")

SB_GROUP("Model")
SB_FLAG(Text, model, "nature", kFixed, FileOrOneOf("shallow|nature|deep|mlp|auto"),
        "The network's torso. auto is shallow for images, and mlp with tanh for the rest. A file is from "
        "springbok.save_torso.")
SB_FLAG(Text, model_checksum, "", kFixed, Any(),
        "Taken from that file, so that all of a run's processes and starts have the same one.")
SB_FLAG(bool, use_lstm, false, kFixed, Any(), "Adds an LSTM of 256 units.")
SB_FLAG(bool, use_last_action_reward, true, kFixed, Any(),
        "Shows the network its last action, and its last reward clipped to 1.")
SB_FLAG(bool, normalize_input, false, kFixed, Any(),
        "Standardises each pixel or vector element by its own mean and variance.")
SB_FLAG(Count, normalize_frames, 1'300'000, kStored, Range(0, 1e15),
        "Frames over which those statistics are gathered.")
SB_FLAG(bool, widen_input_scale, true, kSuggested, Any(),
        "After those, an element that outgrows its statistics has its variance raised until it is "
        "no longer clamped.")

SB_GROUP("Loss")
SB_FLAG(Count, batch_size, 32, kStored, Range(1, 1e7), "Unrolls in one update.")
SB_FLAG(Count, unroll_length, 20, kAgreed, Range(1, 1e6), "Agent steps in one unroll.")
SB_FLAG(double, replay_fraction, 0, kStored, Range(0, 0.99),
        "The share of each batch that is drawn from the latest unrolls. Their frames are not "
        "counted again.")
SB_FLAG(Count, replay_capacity, 1000, kStored, Range(1, 1e9),
        "How many unrolls those are drawn from.")
SB_FLAG(double, discounting, 0.99, kStored, Range(0, 1), "The discount of one agent step.")
SB_FLAG(Text, reward_clipping, "abs_one", kStored, OneOf("abs_one|soft_asymmetric|none"),
        "How rewards are squashed for learning.")
SB_FLAG(double, baseline_cost, 0.5, kStored, Range(0, 1e6), "The weight of the value loss.")
SB_FLAG(double, entropy_cost, 0.01, kStored, Range(0, 1e6), "The weight of the entropy bonus.")
SB_FLAG(double, action_bound_cost, 1, kStored, Range(0, 1e6),
        "Keeps a continuous action's mean inside its bounds. Use 0 for actions that have none.")
SB_FLAG(double, vtrace_lambda, 1, kStored, Range(0, 1), "Below 1, trades variance for bias.")
SB_FLAG(double, vtrace_clip_rho, 1, kStored, Range(1e-6, 1e30),
        "Caps the importance ratio in the value targets.")
SB_FLAG(double, vtrace_clip_pg_rho, 1, kStored, Range(1e-6, 1e30), "Caps it in the policy gradient.")
SB_FLAG(double, vtrace_clip_c, 1, kStored, Range(0, 1e30), "Caps it in the trace.")
SB_FLAG(bool, popart, false, kFixed, Any(),
        "Normalises each level's values by their own mean and spread, so that all levels weigh "
        "alike whatever their rewards.")
SB_FLAG(double, popart_rate, 0.0003, kStored, Range(0, 0.999),
        "How far one unroll moves those statistics.")

SB_GROUP("Optimizer")
SB_FLAG(Text, optimizer, "rmsprop", kStored | kUnchanging,
        OneOf("rmsprop|rmsprop_centered|rmsprop_torch|adam"),
        "rmsprop is TensorFlow's form, as in the paper; rmsprop_torch is PyTorch's.")
SB_FLAG(double, learning_rate, 0.0006, kStored, Range(0, 10),
        "At the start. It falls linearly, to 0 at --total_environment_frames.")
SB_FLAG(double, decay, 0.99, kStored, Range(0, 0.999999), "Of the mean square; Adam's beta 2.")
SB_FLAG(double, momentum, 0, kStored, Range(0, 0.999999), "Also Adam's beta 1.")
SB_FLAG(double, epsilon, 0.01, kStored, Range(1e-20, 1e6), "Keeps the step's divisor above 0.")
SB_FLAG(double, max_grad_norm, 40, kStored, Range(0, 1e30),
        "A longer gradient is scaled down to this norm; 0 turns that off.")

SB_GROUP("Processes and hardware")
SB_FLAG(Text, job_name, "learner", kProcess, OneOf("learner|actor"), "This process's role.")
SB_FLAG(Count, task, -1, kProcess, Range(-1, 1e6),
        "This process's number within its role. With -1 a learner starts its actors here, and an "
        "actor is given a number by the learner.")
SB_FLAG(Text, learner_address, "127.0.0.1:8000", kProcess, Any(),
        "Where the learner listens and actors connect. With --task=-1, a free loopback port is "
        "used unless this is given.")
SB_FLAG(Count, num_actors, 4, kStored, Range(1, 1e5), "Actor processes, of all learners together.")
SB_FLAG(Count, envs_per_actor, 16, kSuggested, Range(1, 65536),
        "Environments that an actor steps together.")
SB_FLAG(Text, device, "auto", kLocal, OneOf("auto|cpu|cuda"),
        "Where the learner computes. Actors never use a GPU.")
SB_FLAG(Text, precision, "auto", kSuggested, OneOf("auto|float32|bfloat16"),
        "Of the torso; auto is bfloat16 where the hardware has it.")
SB_FLAG(Text, inference, "actor", kAgreed, OneOf("actor|learner"),
        "Where the policy runs for acting. With learner, actors send their observations, and the "
        "learner batches them on its device.")
SB_FLAG(Count, inference_batch_size, 256, kStored, Range(1, 1e5),
        "The most observations in such a batch.")
SB_FLAG(double, inference_timeout_ms, 2, kStored, Range(0, 1e4),
        "The longest that the learner waits for one to fill.")
SB_FLAG(Count, learner_threads, 0, kLocal, Range(0, 1024),
        "CPU threads of the learner; 0 chooses them from the model and the cores.")
SB_FLAG(double, peer_timeout_secs, 300, kHandedOn, Range(0.5, 1e9),
        "How long an actor waits for a silent learner, and a learner for a sign of work, before "
        "failing.")

SB_FLAG(double, actor_timeout_secs, 240, kLocal, Range(0.5, 1e9),
        "An actor that is silent for this long is warned of, and replaced if its learner or a "
        "workers file started it. A test, and a run's start, wait this long for a gym: or plugin: "
        "level.")
SB_FLAG(Count, max_policy_lag, 0, kStored, Range(0, 1e15),
        "Unrolls that arrive more updates late than this are dropped. 0 is 20 times the usual "
        "lag and at least 200, or no limit for several levels.")

SB_GROUP("Cluster")
SB_FLAG(Count, num_learners, 1, kLocal, Range(1, 4096),
        "Learner processes. Each takes a batch from its own actors, and their gradients are summed.")
SB_FLAG(Count, sync_every, 1, kStored, Range(1, 1e6), "Batches between two exchanges among the learners.")
SB_FLAG(Text, sync_mode, "global", kStored, OneOf("global|local"),
        "In between, global adds the gradients up for one shared update; with local each learner "
        "updates its own weights, and these are averaged.")
SB_FLAG(double, sync_timeout_secs, 60, kLocal, Range(1, 1e6),
        "How long a learner waits for another that has gone silent, before it saves and fails.")
SB_FLAG(Text, rendezvous_address, "127.0.0.1:29500", kProcess, Any(),
        "Where the learners meet: an address of the first. Without it: $MASTER_ADDR and "
        "$MASTER_PORT, or a free port if the first starts the others.")
SB_FLAG(Text, sync_interface, "", kLocal, Any(),
        "The network interface for gradients. Without it: the one that leads to the rendezvous.")
SB_FLAG(Text, key_file, "", kToOwnActors, Any(),
        "A file from springbok keygen. Only actors and learners with the same file get in, and "
        "their traffic is encrypted.")
SB_FLAG(bool, insecure, false, kProcess, Any(),
        "Lets traffic that no key protects leave loopback: that of a learner without a --key_file, "
        "and NCCL's between machines.")
SB_FLAG(Text, http_address, "", kProcess, Any(),
        "Serves /healthz, /readyz, /status and Prometheus's /metrics at this HOST:PORT.")
SB_FLAG(Text, workers_csv_path, "", kProcess, Any(),
        "A table with a row for each process. They are started here or through ssh.")
SB_FLAG(Text, remote_program, "", kProcess, Any(),
        "Springbok's path on those machines. Without it: the same as here, or else on their PATH.")
SB_FLAG(Text, ssh_config, "", kProcess, Any(), "A file for ssh to read in place of ~/.ssh/config.")
SB_FLAG(bool, dry_run, false, kProcess, Any(), "Says which processes would run where, and starts none.")

SB_GROUP("Commands")
SB_FLAG(double, bench_secs, 15, kProcess, Range(0.1, 1e5), "How long bench times a whole run.")
SB_FLAG(Text, output, "", kProcess, Any(), "Where a test, report or export writes, instead of into the run.")
SB_FLAG(bool, json, false, kProcess, Any(), "Prints one line of JSON instead of text.")
