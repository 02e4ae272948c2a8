"""Of 300 objects, the finaliser revives 200. Half of those then die for good."""
from steps import step

revived = []


class Phoenix:
    __slots__ = ["comes_back"]  # so that all have one size

    def __init__(self, comes_back):
        self.comes_back = comes_back

    def __del__(self):
        if self.comes_back:
            revived.append(self)


older = Phoenix(True)
step("ready")
del older
for number in range(300):
    Phoenix(number % 3)
del revived[101:]
step("done")
