"""Which item parameters are learned, and how they lie in one vector.

Learned items live on the scale z where the population is standard, whatever scale is reported.
Three link parameters end the vector: the mean and sd of θ = mean + sd × z, which anchors and
Rasch items tell us, and the slope that 1PL items share.
"""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from sklirt.arrays import Array
from sklirt.core.calibration.item_priors import box
from sklirt.items.curves import Curves, Layout
from sklirt.items.family import Family
from sklirt.items.graded import Graded
from sklirt.items.logistic import Logistic
from sklirt.items.partial_credit import PartialCredit

MEAN, SD, COMMON = range(3)


class Role(Enum):
    FREE = auto()
    UNIT_SLOPE = auto()
    COMMON_SLOPE = auto()
    ANCHOR = auto()
    UNANSWERED = auto()


class Model(NamedTuple):
    family: type[Family]
    role: Role
    asymptotes: tuple[float, ...] = ()  # their starting values


MODELS = {
    "rasch": Model(Logistic, Role.UNIT_SLOPE),
    "1pl": Model(Logistic, Role.COMMON_SLOPE),
    "2pl": Model(Logistic, Role.FREE),
    "3pl": Model(Logistic, Role.FREE, (0.15,)),
    "4pl": Model(Logistic, Role.FREE, (0.15, 0.95)),
    "graded": Model(Graded, Role.FREE),
    "pcm": Model(PartialCredit, Role.UNIT_SLOPE),
    "gpcm": Model(PartialCredit, Role.FREE),
}
SHARED_SLOPE = {Role.UNIT_SLOPE: SD, Role.COMMON_SLOPE: COMMON}


class Group(NamedTuple):
    """Like items. `family` holds an anchor's parameters on θ, and the others' starting values."""

    items: Array
    family: Family
    role: Role

    @property
    def is_learned(self) -> bool:
        return self.role not in (Role.ANCHOR, Role.UNANSWERED)


def starting_groups(models: Array, layout: Layout, counts: Array) -> list[Group]:
    """Groups for the columns that `models` names, from the counts of their categories."""
    groups = []
    answered = np.add.reduceat(counts, layout.starts) > 0
    for name, (kind, role, asymptotes) in MODELS.items():
        named = models == name
        for size in np.unique(layout.n_categories[named]).tolist():
            alike = named & (layout.n_categories == size)
            if len(items := np.flatnonzero(alike & answered)):
                ones = np.ones(len(items))
                # Averaging over a population pulls proportions toward a half; 1.2 undoes that.
                intercepts = 1.2 * kind.start_intercepts(counts[layout.rows(items)] + 0.5)
                intercepts -= 3 * sum(asymptotes[:1])
                rows = [ones, *intercepts, *(level * ones for level in asymptotes)]
                groups.append(Group(items, kind(np.array(rows), size - 1), role))
            if len(items := np.flatnonzero(alike & ~answered)):
                flat = Logistic if kind is Logistic else PartialCredit
                groups.append(
                    Group(items, flat(np.zeros((size, len(items))), size - 1), Role.UNANSWERED)
                )
    return groups


class Design:
    def __init__(self, groups: Sequence[Group], layout: Layout) -> None:
        self.groups, self.layout = groups, layout
        roles = {group.role for group in groups}
        anchored = Role.ANCHOR in roles
        self.free_link = np.array(
            [anchored, anchored or Role.UNIT_SLOPE in roles, Role.COMMON_SLOPE in roles]
        )
        self.typical_link = np.array([0.0, 1.0, 1.0])
        if anchored:
            anchors = [(group.items, group.family) for group in groups if group.role is Role.ANCHOR]
            place, _, logit = Curves(anchors, layout).bends
            self.typical_link[:2] = np.median(place), np.median(logit)
        sizes = [group.family.parameters.size * group.is_learned for group in groups]
        self._ends = np.cumsum([0, *sizes])

    def pack(self, parameters: Sequence[Array], link: Array) -> Array:
        pairs = zip(self.groups, parameters, strict=True)
        return np.concatenate([*(rows.ravel() for group, rows in pairs if group.is_learned), link])

    def families(self, vector: Array) -> list[Family]:
        """Each group's curves on z."""
        link, families = vector[-3:], []
        for (_, family, role), start, end in zip(
            self.groups, self._ends, self._ends[1:], strict=False
        ):
            if role is Role.ANCHOR:
                family = family.rescaled(link[MEAN], link[SD])
            elif role is not Role.UNANSWERED:
                parameters = vector[start:end].reshape(family.parameters.shape).copy()
                if role in SHARED_SLOPE:
                    parameters[0] = link[SHARED_SLOPE[role]]
                family = family.with_parameters(parameters)
            families.append(family)
        return families

    def curves(self, vector: Array) -> Curves:
        pairs = zip(self.groups, self.families(vector), strict=True)
        return Curves([(group.items, family) for group, family in pairs], self.layout)

    def rescaled(self, vector: Array, origin: float, unit: float) -> Array:
        """The same curves as functions of (z - origin) / unit."""
        mean, sd, common = link = vector[-3:]
        link = np.where(self.free_link, [mean + sd * origin, sd * unit, common * unit], link)
        return self.pack([x.rescaled(origin, unit).parameters for x in self.families(vector)], link)

    def link_jacobian(self, group: Group) -> Array:
        """The derivative of each item's parameters on z by the link: item, parameter, link."""
        jacobian = np.zeros((*group.family.parameters.T.shape, 3))
        if group.role is Role.ANCHOR:
            jacobian[:, 0, SD] = group.family.slope
            jacobian[:, 1 : 1 + group.family.n_steps, MEAN] = group.family.slope[:, None]
        elif group.role in SHARED_SLOPE:
            jacobian[:, 0, SHARED_SLOPE[group.role]] = 1.0
        return jacobian

    def free(self) -> Array:
        """Which entries of the vector are parameters of their own."""
        flags = [np.ones(group.family.parameters.shape) for group in self.groups]
        for group, rows in zip(self.groups, flags, strict=True):
            rows[0] = group.role is Role.FREE
        return self.pack(flags, self.free_link) > 0

    def n_own_parameters(self) -> Array:
        """By item, leaving out the link's."""
        counts = np.zeros(self.layout.n_items, dtype=int)
        for group in self.groups:
            if group.is_learned:
                counts[group.items] = len(group.family.parameters) - (group.role is not Role.FREE)
        return counts

    def limits(self) -> tuple[Array, Array]:
        boxes = [np.broadcast_arrays(*box(x.family), x.family.parameters) for x in self.groups]
        low_link, high_link = np.outer([1e-3, 1e3], self.typical_link)
        low_link[MEAN], high_link[MEAN] = -np.inf, np.inf
        if self.free_link[MEAN]:
            # Slopes on θ are those on z over the sd, so a few like persons mustn't make it vanish.
            low_link[SD] = 0.25 * self.typical_link[SD]
        return (
            self.pack([limits[0] for limits in boxes], low_link),
            self.pack([limits[1] for limits in boxes], high_link),
        )

    def repaired(self, vector: Array, safe: Array) -> Array:
        """`vector`, with the items that it makes invalid taken from `safe`."""
        pairs = zip(self.families(vector), self.families(safe), strict=True)
        return self.pack(
            [np.where(new.is_valid(), new.parameters, old.parameters) for new, old in pairs],
            vector[-3:],
        )
