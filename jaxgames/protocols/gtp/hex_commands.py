"""The commands that differ in Hex, where controllers disagree on what a swap does."""

from jaxgames.formats.record import Move
from jaxgames.protocols.gtp.commands import Commands
from jaxgames.protocols.gtp.swap import SIDES
from jaxgames.protocols.gtp.words import GtpError, colour_of


class HexCommands(Commands):
    """A swap mirrors the stone, unless White moves next: then the players have changed sides."""

    def _gtp_play(self, colour: str, vertex: str) -> None:
        self._reconsider(colour)
        if vertex.lower() != SIDES:
            return super()._gtp_play(colour, vertex)
        if not self._line.game.swap:
            raise GtpError("illegal move")
        super()._gtp_play(colour, "swap")
        return self._reconsider(colour)

    def _gtp_reg_genmove(self, colour: str) -> str:
        self._reconsider(colour)
        return super()._gtp_reg_genmove(colour)

    def _reconsider(self, colour: str) -> None:
        """Puts the stone back if White is to move after its own swap."""
        line = self._line
        swap = Move(1, line.game.num_points)
        if colour_of(colour) and line.moves[-1:] == [swap]:
            line.states[-1] = line.facing(1, after_moves=-2).replace(last=line.state.last)
