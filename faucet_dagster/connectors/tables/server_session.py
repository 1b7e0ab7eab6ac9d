"""What a sink asks of its connection to a server."""

from abc import abstractmethod

from faucet_dagster.connectors.tables.plan import Plan
from faucet_dagster.connectors.tables.writer import Writer

TURN_SECONDS = 600
HOLD_SECONDS = 5


class ServerSession(Writer):
    @abstractmethod
    def begin(self) -> None: ...

    @abstractmethod
    def take_turn(self) -> None:
        """Holds off the target's other publishers, until the transaction ends."""

    @abstractmethod
    def hold(self) -> None:
        """Asks the server to end this transaction, and free its locks, once it has been idle for `HOLD_SECONDS`."""

    @abstractmethod
    def close(self) -> None:
        """Rolls back, and never fails."""

    def can_undo(self, plan: Plan) -> bool:
        """Whether a rollback would undo all of a plan. If not, to prepare a load is only to `vet` it."""
        return True
