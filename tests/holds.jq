# What `holds` of tests/lib.sh puts before its expression. jq turns each operator into a call of the
# function named here, so these replace the operators that would let a missing value pass.

def near(x; share): type == "number" and ((. / x - 1) | fabs) <= share;

# In jq, null is less than every number, and every string is more.
def sign_of_order(a; b):
	[a, b] | if length == 2 and (map(type) | unique | length) == 1 and (.[0] | type) != "null"
	then (if .[0] < .[1] then -1 elif .[0] == .[1] then 0 else 1 end)
	else error("cannot order \(.)") end;

# A key that is misspelt reads as null. For one that should be absent, use `has("key") | not`.
def must_exist(f):
	([path(f)?] | first // []) as $path
	| if $path == [] or (getpath($path[:-1]) | type != "null" and has($path[-1])) then .
	else error("there is no \($path)") end;
def equal(a; b): (if [b] == [null] then must_exist(a) else . end) | a == b;

def below(a; b): sign_of_order(a; b) == -1;
def above(a; b): sign_of_order(a; b) == 1;
def _less(a; b): below(a; b);
def _greater(a; b): above(a; b);
def _lesseq(a; b): above(a; b) | not;
def _greatereq(a; b): below(a; b) | not;
def _equal(a; b): equal(a; b);
