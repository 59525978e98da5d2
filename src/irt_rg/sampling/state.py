"""A chain's whole state as a flat mapping of numeric arrays, which files hold with no pickling."""

from irt_rg.model.specification import Values

type State = Values


def named(group: str, arrays: Values) -> State:
    return {f"{group}.{name}": array for name, array in arrays.items()}


def part(state: State, group: str) -> Values:
    """The inverse of `named`."""
    prefix = f"{group}."
    return {key.removeprefix(prefix): array for key, array in state.items() if key.startswith(prefix)}


def without(state: State, *groups: str) -> State:
    return {key: array for key, array in state.items() if key.partition(".")[0] not in groups}
