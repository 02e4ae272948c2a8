# jq sorts null before every number, so `.missing < 5` is true, and a test of a figure that is not
# there would pass. These definitions make such a comparison an error. jq compiles the operators
# <, <=, > and >= to calls of _less and its kin, which is how they come to be used.
def in_order($low; $high; $holds):
    if $holds and $low == null then error("null was compared with \($high)") else $holds end;
def _less($a; $b): in_order($a; $b; $b > $a);
def _lesseq($a; $b): in_order($a; $b; $b >= $a);
def _greater($a; $b): $b < $a;
def _greatereq($a; $b): $b <= $a;
