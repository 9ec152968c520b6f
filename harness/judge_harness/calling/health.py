"""Whether a judge is still worth calling, and if not, why."""

from judge_harness_providers.messages import CallError, FatalError, SuspectError, TransientError

DEAD_AFTER_ITEMS = 5  # That fail with no reply in between.
SILENT_AFTER_ITEMS = 2  # Fewer for timeouts before any reply, since each takes minutes.
HOPELESS_AFTER = 200  # New replies with no verdict among them.


class Health:
    def __init__(self) -> None:
        self.stopped: str | None = None  # Why no more calls may go out.
        self.stopping_errors: list[str] = []  # Those that `stopped` may quote.
        self.skipped = 0  # Calls that were not made, or not finished, for that reason.
        self.reachable = False  # A first reply has shown that more calls are worth sending.
        self.answers = 0
        self._understood = False
        self._failing: dict[str, CallError] = {}  # By item, since the last reply.

    @property
    def unanswered_because(self) -> str | None:
        return self.stopped if self.skipped else None

    @property
    def ailing(self) -> bool:
        return len(self._failing) > 1

    def is_failing(self, item: str) -> bool:
        return item in self._failing

    def stop(self, reason: str) -> None:
        self.stopped = self.stopped or reason

    def skip(self, reason: str = "") -> None:
        """`reason` stops the judge if nothing has yet."""
        self.stop(reason)
        self.skipped += 1

    def answered(self) -> None:
        self.answers += 1
        self.reachable = True
        self._failing.clear()

    def found_stored(self) -> None:
        """These settings have worked, so the calls that were refused were at fault themselves."""
        if self._failing:
            self._failing = {
                item: error
                for item, error in self._failing.items()
                if not isinstance(error, SuspectError)
            }

    def failed(self, item: str, error: CallError, answers_before: int) -> None:
        if isinstance(error, FatalError):
            self.stopping_errors.append(str(error))
            self.stop(str(error))
        elif not isinstance(error, TransientError | SuspectError):
            self.reachable = True
        elif self.answers == answers_before:
            self._failing[item] = error
            if len(self._failing) >= self._patience(error):
                self.stopping_errors.append(str(error))
                self.stop(f"it keeps failing: {error}")

    def _patience(self, error: CallError) -> int:
        cause = error.cause if isinstance(error, TransientError) else None
        if cause == "unreachable":
            return 1
        return SILENT_AFTER_ITEMS if cause == "timeout" and not self.answers else DEAD_AFTER_ITEMS

    def read(self, understood: bool) -> None:
        self._understood |= understood
        if self.answers >= HOPELESS_AFTER and not self._understood:
            self.stop(f"{HOPELESS_AFTER} new replies held no verdict, so no more were bought")
