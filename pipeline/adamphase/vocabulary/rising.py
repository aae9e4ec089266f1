"""Solving f(x) = target again and again, for a costly f that rises."""

import math
from bisect import bisect_left, insort
from collections.abc import Callable
from operator import itemgetter

_MOST_STEPS = 300
_VALUE = itemgetter(1)


class Rising:
    """Keeps every value of the function, so a target near an earlier one takes a step or none.

    >>> round(Rising(lambda x: x**3, 0, 10).solve(8, guess=1, slope=1, tolerance=1e-9), 7)
    2.0
    """

    def __init__(self, function: Callable[[float], float], low: float, high: float) -> None:
        self._function, self.low, self.high = function, low, high
        self._points: list[tuple[float, float]] = []
        self.slope = math.nan
        """Near the last solution."""

    def solve(
        self, target: float, guess: float, slope: float, tolerance: float, floor: float = 0.0
    ) -> float:
        """x to within `tolerance` |x| + `floor`, or the end beyond which it lies.

        `guess` and `slope` serve until there are values to go by.
        """

        def distance(point: tuple[float, float]) -> float:
            return abs(point[1] - target)

        points = self._points
        if not points:
            self._add(min(max(guess, self.low), self.high))
        self.slope = slope
        moves = [math.inf, math.inf]
        for _ in range(_MOST_STEPS):
            above = bisect_left(points, target, key=_VALUE)
            left = points[above - 1][0] if above else self.low
            right = points[above][0] if above < len(points) else self.high
            near = points[max(above - 3, 0) : above + 3]
            near.sort(key=distance)
            x, error = self._estimate(near[:3], target)
            allowed = tolerance * abs(near[0][0]) + floor
            if left <= x <= right and error <= allowed:
                return x
            if 0 < above < len(points):
                if right - left <= allowed:
                    return (left + right) / 2
                if not left < x < right or abs(x - near[0][0]) > moves[-2] / 2:
                    x = (left + right) / 2
                moves.append(min(x - left, right - x))
            elif left == right:
                return left
            else:
                x = self._outwards(x, *((left, right) if above else (right, left)))
            self._add(x)
        return near[0][0]

    def _add(self, x: float) -> None:
        insort(self._points, (x, self._function(x)))

    def _estimate(self, near: list[tuple[float, float]], target: float) -> tuple[float, float]:
        """x as a polynomial in f through these points, and a bound on its error."""
        (a, fa), others = near[0], near[1:]
        if fa == target:
            return a, 0.0
        if not others:
            return a + (target - fa) / self.slope, math.inf
        b, fb = others[0]
        if not 0 < (fb - fa) * (b - a) < math.inf:
            return math.nan, math.inf
        self.slope = (fb - fa) / (b - a)
        step = (target - fa) / self.slope
        if len(others) == 2:
            c, fc = others[1]
            if 0 < (fc - fb) * (c - b) < math.inf and fc != fa:
                bend = ((c - b) / (fc - fb) - 1 / self.slope) / (fc - fa)
                if abs(correction := bend * (target - fa) * (target - fb)) < abs(step) / 2:
                    # Three points far apart can lie on a line by chance.
                    doubt = abs(step) * min(abs(b - a), 0.1)
                    return a + step + correction, max(abs(correction), doubt)
        return a + step, abs(step) + abs(b - a)

    def _outwards(self, x: float, last: float, end: float) -> float:
        """The next point, where all so far lie on one side of the target."""
        covered = self._points[-1][0] - self._points[0][0]
        reach, step = min(max(2 * covered, 1.0), abs(end - last)), x - last
        if not step * (end - last) >= 0 or abs(step) >= reach:
            return end if reach == abs(end - last) else last + math.copysign(reach, end - last)
        return x if step else math.nextafter(last, end)
