"""A contestant or a problem, as a study holds it."""

import functools
import logging
from typing import Any

from hillrace.engine.objective import Compiled
from hillrace.optimizers.method import Method
from hillrace.problems.problem import Problem
from hillrace.study.crate import Crate, Opened, pack
from hillrace.study.identity import Identity

log = logging.getLogger("hillrace")


class Parcel:
    """A method or a problem, with a digest of its code and data.

    Attributes:
        code: The digest. For a method it leaves out the declared parameters, which tuning varies.
        key: Names the parcel among those of a study.
        trusted: It is our own compiled code, which neither crashes nor holds the GIL, and so may run in a thread.
    """

    def __init__(self, content: Method | Problem) -> None:
        self.content: Any = content
        if isinstance(content, Method):
            self.trusted = content.function is None
            code = (content.name, content.optimizer.revision) if self.trusted else content.function
            others = {name: content.options[name] for name in sorted(content.options.keys() - content.parameters)}
            identity = Identity((code, others), is_optimizer=True)
            self.key = f"{identity.digest} {[content.values[name] for name in content.parameters]}"
        else:
            self.trusted = isinstance(content.objective, Compiled)
            facts = content.objective, content.lower, content.upper, content.bounded, content.floor, content.bias
            identity = Identity((content.name, content.dim, content.fingerprint or facts))
            self.key = identity.digest
        self.code, self._identity = identity.digest, identity

    @functools.cached_property
    def crate(self) -> Crate | None:
        """The content packed for other processes, or None if it cannot leave this one."""
        try:
            return pack(self.content, self._identity, self.trusted)
        except Exception as fault:
            log.warning(
                "%s cannot be sent to other processes (%s), so it can only run in this one, with no guard against "
                "crashes. Create such objects inside a function, behind functools.cache, to cure that.",
                self.content.name,
                fault,
            )
            return None

    def open(self, seed: int) -> Opened:
        return Opened(self.content, {}) if self.trusted or self.crate is None else self.crate.open(seed)
