"""The response selection benchmarks."""

import re

import pytest

from reading import FAQ, save, scratch_folder
from rejoinder.errors import InputError
from rejoinder_build.readers import Group, is_ranking_file, read_groups

__all__ = ["scratch_folder"]  # a fixture that every test uses


class TestRankingFiles:
    ROWS = tuple(f'{int(n in (2, 3))}\t"Hi\t\tthere\treply {n}\n' for n in range(10))

    def test_groups_keep_their_labels_and_quotes(self):
        unanswerable = [re.sub("^1", "0", row) for row in self.ROWS]
        path = save("a.tsv", "".join([*self.ROWS, *unanswerable]))
        context, candidates = ['"Hi', "there"], [f"reply {n}" for n in range(10)]
        assert is_ranking_file(path)
        assert read_groups(path) == [
            Group(context, candidates, [n in (2, 3) for n in range(10)]),
            Group(context, candidates, [False] * 10),
        ]

    def test_ubuntu_v2(self):
        header = "Context,Ground Truth Utterance," + ",".join(f"Distractor_{n}" for n in range(9))
        row = '"a, __eou__ b __eou__ __eot__ c __eou__ __eot__ ",yes __eou__' + ",no __eou__" * 9
        path = save("a.csv", f"{header}\n{row}\n")
        assert is_ranking_file(path)
        assert read_groups(path) == [
            Group(["a, b", "c"], ["yes"] + ["no"] * 9, [True] + [False] * 9)
        ]

    @pytest.mark.parametrize("content", ["1\tHi\tHello\n0\tHi\tNo\n1\tBye\tBye\n", FAQ])
    def test_other_files_are_not_ranking_files(self, content):
        assert not is_ranking_file(save("a.tsv", content))

    def test_a_short_group_is_refused(self):
        with pytest.raises(InputError, match=r"line 11: expected 10 rows .* found 9"):
            read_groups(save("a.tsv", "".join(self.ROWS + self.ROWS[1:])))
