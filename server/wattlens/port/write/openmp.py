"""The OpenMP printer. Buffers are allocated with `omp_target_alloc`, so that they outlive a call."""

from __future__ import annotations

from dataclasses import replace

from wattlens.analysis.trace import LoopRun
from wattlens.ir import flow
from wattlens.ir.nodes import Stmt, Symbol
from wattlens.port.text import STEP, indented, listed
from wattlens.port.write.code import Side
from wattlens.port.write.combining import Combination
from wattlens.port.write.host import Host
from wattlens.port.write.kernel_code import KernelCode
from wattlens.port.write.launch import Launch
from wattlens.port.write.printer import Printer

_ALL_THREADS = "#pragma omp target teams distribute parallel for"


class OpenMpPrinter(Printer):
    backend = "openmp"

    def gpu_side(self, side: Side) -> Side:
        return replace(side, maps_members=True)

    def atomic_body(self, combination: Combination) -> list[str]:
        if combination.op not in ("min", "max"):
            return ["#pragma omp atomic", f"*at {combination.op}= value;"]
        return [
            f"{combination.spelled} seen = 0, wanted;",
            "do",
            f"{STEP}wanted = {combination.of('seen', 'value')};",
            "while (!__atomic_compare_exchange(at, &seen, &wanted, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED));",
        ]

    def launch(self, launch: Launch, host: Host) -> list[str]:
        code, name = self.kernel_code(launch), self.program.name
        shape = name("shape")
        passed = [
            (code.declaration(one), f"wattlens_on_gpu({host.handle(one)}, {one.name})")
            for one in launch.arrays
        ]
        results = [*launch.reduced, *launch.last]
        passed += [(code.declaration(one), one.name) for one in launch.values if one not in results]
        passed += [
            (code.declaration(one, f"*{name(f'{one.name}_result')}"), f"&{one.name}") for one in results
        ]
        passed += self.passed_copies(launch, host)
        if launch.knows_last_thread:
            passed.append((f"int {code.axis_names(launch.axes[0])[1]}", f"{shape}.threads"))
            passed.append((f"int {name('last_thread')}", f"{shape}.last_thread"))
        lines = [f"{code.declaration(one)} = *{name(f'{one.name}_result')};" for one in results]
        if not launch.headers:
            lines += self._alone(launch, code)
        else:
            lines += (
                self._numbered(launch, code) if launch.knows_last_thread else self._shared_out(launch, code)
            )
        for symbol in results:
            is_copied = launch.knows_last_thread and symbol in launch.last
            lines.append(
                f"*{name(f'{symbol.name}_result')} = {name(f'{symbol.name}_last') if is_copied else symbol.name};"
            )
        head = listed(
            f"static void {launch.name}(", [declaration for declaration, _ in passed] or ["void"], ")"
        )
        self.kernels.append("\n".join((head, "{", *indented(lines), "}")))
        call = listed(f"{launch.name}(", [argument for _, argument in passed], ");")
        return self.shaped(launch, host, [call], fetches=False) if launch.knows_last_thread else [call]

    def _on_device(self, launch: Launch, returned: list[str]) -> str:
        pointers = [one.name for one in launch.arrays] + [copy.name for copy in self.buffers(launch)[1]]
        return _clause("is_device_ptr", pointers) + _clause("map", returned, "tofrom: ")

    def _reductions(self, launch: Launch, symbols: set[Symbol] | None = None) -> str:
        clauses = ""
        for symbol, combination in launch.reduced.items():
            if symbols is None or symbol in symbols:
                clauses += f" reduction({self._reduction_name(combination)}: {symbol.name})"
        return clauses

    def _reduction_name(self, combination: Combination) -> str:
        if combination.op in ("+", "*", "&", "|", "^", "min", "max"):
            return combination.op

        def definition(name: str) -> str:
            combiner = f"{combination.spelled} : omp_out = {combination.of('omp_out', 'omp_in')}"
            return f"#pragma omp declare reduction({name} : {combiner}) initializer(omp_priv = omp_orig)"

        return self.gpu.function(
            ("reduce", combination), f"reduce_{combination.name}".replace(" ", "_"), definition
        )

    def _alone(self, launch: Launch, code: KernelCode) -> list[str]:
        private = code.private_declarations()
        pragma = f"#pragma omp target{self._on_device(launch, [one.name for one in launch.last])}"
        return [pragma, "{", *indented([*private, code.body("")]), "}"]

    def _numbered(self, launch: Launch, code: KernelCode) -> list[str]:
        """Each thread needs its number, for its scratch arrays or to know if it ran the last iteration."""
        name, (thread, threads) = self.program.name, code.axis_names(launch.axes[0])
        lasts = {symbol.name: name(f"{symbol.name}_last") for symbol in launch.last}
        lines = [f"{code.declaration(one, lasts[one.name])} = {one.name};" for one in launch.last]
        changed = flow.changed(*launch.statements)
        own = [one for one in (*launch.arrays, *launch.values) if one in changed or one in launch.scratch]
        own = [one for one in own if one not in launch.reduced]
        starts = {one: name(f"{one.name}_start") for one in own}
        lines += [f"{code.declaration(one, start)} = {one.name};" for one, start in starts.items()]
        pointers = [starts.get(one, one.name) for one in launch.arrays] + [
            copy.name for copy in self.buffers(launch)[1]
        ]
        returned = [*lasts.values(), *(one.name for one in launch.reduced)]
        clauses = (
            _clause("is_device_ptr", pointers)
            + _clause("map", returned, "tofrom: ")
            + self._reductions(launch)
        )
        inside = [f"{code.declaration(one)} = {start};" for one, start in starts.items()]
        inside += code.private_declarations()
        inside += [*self.own_copies(launch, code), code.body("")]
        for variable, last in lasts.items():
            inside += [f"if ({thread} == {name('last_thread')})", f"{STEP}{last} = {variable};"]
        header = f"for (int {thread} = 0; {thread} < {threads}; {thread}++) {{"
        return [*lines, _ALL_THREADS + clauses, header, *indented(inside), "}"]

    def _shared_out(self, launch: Launch, code: KernelCode) -> list[str]:
        groups = self._collapsed(launch)[:2]
        first = next(iter(launch.headers))
        is_outermost = launch.statements[0] in (
            self.program.statement_of(first),
            *self._hoisted_to(first, launch),
        )
        groups = groups if is_outermost else groups[:1]
        target = self._on_device(launch, [one.name for one in launch.reduced])

        def opening(run: LoopRun) -> list[str]:
            group = next((group for group in groups if run in group), None)
            if group is None:
                return [code.header(run)]
            # The last loop of a collapsed nest is the one that neighbouring threads follow.
            in_order = sorted(group, key=launch.axes.index, reverse=True)
            header = code.header(in_order[group.index(run)])
            if run is not group[0]:
                return [header]
            if group is groups[0] and is_outermost:
                directive = (
                    _ALL_THREADS if len(groups) == 1 else "#pragma omp target teams distribute"
                ) + target
            else:
                directive = "#pragma omp parallel for"
            collapse = f" collapse({len(group)})" * (len(group) > 1)
            return [directive + collapse + self._sharing(launch, run, group), header]

        code.opening = opening
        lines = code.private_declarations()
        return [*lines, *([] if is_outermost else [f"#pragma omp target{target}"]), code.body("")]

    def _hoisted_to(self, run: LoopRun, launch: Launch) -> list[Stmt]:
        return [statement for statement, moved in launch.hoisted.items() if moved is run]

    def _sharing(self, launch: Launch, run: LoopRun, group: list[LoopRun]) -> str:
        statement = next(iter(self._hoisted_to(run, launch)), self.program.statement_of(run))
        usable = {*launch.private, *launch.values, *launch.arrays} | flow.declared(*launch.statements)
        usable -= {symbol for one in launch.omitted for symbol in flow.declared(one)}
        changed = (
            (flow.changed(statement) & usable)
            - {launch.headers[one].counter for one in group}
            - set(launch.reduced)
        )
        own = [symbol for symbol in flow.free(statement) if symbol in changed]
        needed = flow.needed([statement])
        private = _clause("private", [one.name for one in own if one not in needed])
        first_private = _clause("firstprivate", [one.name for one in own if one in needed])
        return private + first_private + self._reductions(launch, set(flow.named(statement)))

    def _collapsed(self, launch: Launch) -> list[list[LoopRun]]:
        """Runs of thread loops that are rectangular, with nothing between them."""
        groups: list[list[LoopRun]] = []
        for run, header in launch.headers.items():
            outer = groups[-1][-1] if groups else None
            statement = next(iter(self._hoisted_to(run, launch)), self.program.statement_of(run))
            body = (
                [one for one in flow.statements(outer.node.body) if one not in launch.omitted]
                if outer
                else []
            )
            counters = {launch.headers[one].counter for one in groups[-1]} if groups else set()
            sides = (header.start, header.bound)
            is_direct = body == [statement] and outer not in launch.hoisted.values()
            if is_direct and counters.isdisjoint(flow.named(*sides)) and not header.may_fault():
                groups[-1].append(run)
            else:
                groups.append([run])
        return groups

    def device_part(self) -> list[str]:
        definitions = self.gpu.definitions()
        helpers = (
            ["#pragma omp declare target", *definitions, "#pragma omp end declare target"]
            if definitions
            else []
        )
        return [*helpers, *self.kernels]


def _clause(word: str, names: list[str], lead: str = "") -> str:
    return f" {word}({lead}{', '.join(names)})" if names else ""
