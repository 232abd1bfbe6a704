from typing import Any

import gymnasium as gym
import springbok


class Mirror(gym.Env[Any, Any]):  # Pays for the opposite of the number that it shows.
    observation_space = action_space = gym.spaces.Discrete(12)

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        super().reset(seed=seed)
        self.shown = self.np_random.integers(12)
        return self.shown, {}

    def step(self, action: Any) -> Any:
        return self.shown, float(action == 11 - self.shown), True, False, {}


span = {"low": 1e-4, "high": 0.1, "log": True}
ranges = {"learning_rate": span, "entropy_cost": span}
tuned = springbok.sweep(Mirror, ranges=ranges, search={"trials": 12}, total_environment_frames=2e4)
flags = {**tuned.best, "total_environment_frames": 4e4, "eval_every_frames": 5e3}
runs = springbok.sweep(Mirror, seeds=3, **flags).runs
print([run.evaluate(100, greedy=True)["mean_return"] for run in runs])
print(springbok.report(runs, "mirror.html") / "interquartile_mean.svg")
