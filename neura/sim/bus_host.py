"""The host of an architecture that gives its buses' widths, where the driver's cycles count."""

from neura.encoding.assembler import assemble
from neura.encoding.costs import configuration_cycles, launch_cycles, result_cycles
from neura.isa.bundle import Bundle
from neura.isa.host import Statement
from neura.isa.kernel import Kernel
from neura.sim.emitter import Module
from neura.sim.faults import Site
from neura.sim.system_host import SystemHost
from neura.sim.walker import emit_walker


class BusHost(SystemHost):
    """The emitter of the host's code, where the buses are timed.

    It also asks the scheduler for each `access` to an array's own memory.

    The request's words have the array, the address and the element's bytes.
    """

    def __init__(self, module: Module, bundle: Bundle) -> None:
        self.configurations = assemble(bundle.kernels, bundle.arch)
        self.driving = {
            name: (
                configuration_cycles(configuration, bundle.arch),
                launch_cycles(bundle.kernels[name], configuration, bundle.arch),
            )
            for name, configuration in self.configurations.items()
        }
        """The cycles that the driver takes to load each kernel, and to start it."""
        super().__init__(module, bundle)
        self.walkers = {array: f"walk{array}" for array in self.memories}
        for array, name in self.walkers.items():
            emit_walker(module, name, self.memories[array].log)

    def _collecting_cycles(self, name: str, kernel: Kernel) -> int:
        return result_cycles(kernel, self.configurations[name], self.arch)

    def _wait_for_access(self, array: int, address: str, size: int, site: Site) -> None:
        words = self.module.layout.take(3)
        for word, value in enumerate((array, address, size), words):
            self._f.set(word, value)
        self._ask(Statement("access"), site, words)
