"""Real servers for the cluster tests, each inside a test's own namespaces."""

import contextlib
import os
import subprocess

import psutil

ENGINES = os.environ.get("SPRINGBOK_ENGINES", "")


class Site:
    """Runs commands behind one prefix, and ends what it started."""

    def __init__(self, folder, prefix, **env):
        self.folder, self.prefix, self.servers = folder, prefix, []
        self.env = {**os.environ, "PATH": f"{ENGINES}:{os.environ['PATH']}:/usr/sbin", **env}

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for server in reversed(self.servers):
            with contextlib.suppress(psutil.NoSuchProcess):
                for process in [*server.children(recursive=True), server]:
                    process.kill()
            server.wait()

    def words(self, command, more):
        # The working folder is entered again, as one from outside a namespace has no path in it.
        return [*self.prefix, "env", "-C", self.folder, *command.split(), *map(str, more)]

    def serve(self, command, *more):
        with (self.folder / f"server{len(self.servers)}.log").open("w") as log:
            self.servers.append(
                psutil.Popen(
                    self.words(command, more), cwd=self.folder, env=self.env, stdout=log, stderr=log
                )
            )

    def attempt(self, command, *more, given=""):
        return subprocess.run(
            self.words(command, more),
            cwd=self.folder,
            env=self.env,
            input=given,
            capture_output=True,
            text=True,
            timeout=1800,
        )

    def run(self, command, *more, given=""):
        done = self.attempt(command, *more, given=given)
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
        return done.stdout
