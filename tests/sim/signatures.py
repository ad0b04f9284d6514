"""Small programs with signatures, as the raising of C makes them."""

from neura.isa.layout import POINTER, Array, Member, Number, Struct
from neura.isa.signature import Part, Region, Signature

I8, I32, F32, U32 = Number("i8"), Number("i32"), Number("f32"), Number("i32", signed=False)


def function(signature, arguments, body):
    text = signature.text().replace('"', '\\"')
    return f'func.func @f({arguments}) attributes {{neura.signature = "{text}"}} {{{body}}}'


def part(region, offset, element, *dimensions):
    return Part(region, offset, dimensions, element)


# void f(struct { char tag; float v[2]; int n; } p[3]): p[i].v[1] += p[i].v[0]; p[i].n *= 2.
ITEM = Struct((Member("tag", 0, I8), Member("v", 4, Array(F32, 2)), Member("n", 12, I32)), 16, 4)
ITEMS = Signature((Region("arg0", ITEM, (None,)),), (part(0, 4, "f32", (2, 4)), part(0, 12, "i32")))
SCALE = function(
    ITEMS,
    "%v: memref<?x2xf32>, %n: memref<?xi32>",
    """affine.for %i = 0 to 3 {
      %a = affine.load %v[%i, 0] : memref<?x2xf32>
      %b = affine.load %v[%i, 1] : memref<?x2xf32>
      %s = arith.addf %a, %b : f32
      affine.store %s, %v[%i, 1] : memref<?x2xf32>
      %k = affine.load %n[%i] : memref<?xi32>
      %d = arith.addi %k, %k : i32
      affine.store %d, %n[%i] : memref<?xi32>
    }
    return""",
)

# struct { int old; float first; } f(struct { int length; float *weights, *spare; } *h):
# returns {h->length++, h->weights[0]} and negates h->weights[1].
HANDLE = Struct(
    (Member("length", 0, I32), Member("weights", 8, POINTER), Member("spare", 16, POINTER)), 24, 8
)
HANDLES = Signature(
    (
        Region("arg0", HANDLE, (None,), single=True),
        Region(
            "result0", Struct((Member("old", 0, I32), Member("first", 4, F32)), 8), (), "result"
        ),
        Region("arg0.weights", F32, (None,), holder=part(0, 8, "ptr")),
    ),
    (part(0, 0, "i32"), part(1, 0, "i32"), part(1, 4, "f32"), part(2, 0, "f32")),
)
STEP = function(
    HANDLES,
    "%length: memref<i32>, %old: memref<i32>, %first: memref<f32>, %w: memref<?xf32>",
    """%one = arith.constant 1 : i32
    %n = affine.load %length[] : memref<i32>
    %m = arith.addi %n, %one : i32
    affine.store %m, %length[] : memref<i32>
    affine.store %n, %old[] : memref<i32>
    %a = affine.load %w[0] : memref<?xf32>
    affine.store %a, %first[] : memref<f32>
    %b = affine.load %w[1] : memref<?xf32>
    %c = arith.negf %b : f32
    affine.store %c, %w[1] : memref<?xf32>
    return""",
)

# void f(struct node { int value; struct node *next; } *p): p[0].next = p[0].next->next.
NODE = Struct((Member("value", 0, I32), Member("next", 8, POINTER)), 16, 8)
NODES = Signature((Region("arg0", NODE, (None,)),), (part(0, 8, "i32"),), ((0, 0),))
UNLINK = function(
    NODES,
    "%next: memref<?xi32>",
    """%a = affine.load %next[0] : memref<?xi32>
    %i = arith.index_cast %a : i32 to index
    %b = memref.load %next[%i] : memref<?xi32>
    affine.store %b, %next[0] : memref<?xi32>
    return""",
)

# void f(float **a): a[1][2] = a[0][1].
ROWS = Signature(
    (
        Region("arg0", POINTER, (None,)),
        Region("arg0.*", F32, (None, None), holder=part(0, 0, "ptr")),
    ),
    (part(1, 0, "f32"),),
)
MOVE = function(
    ROWS,
    "%a: memref<?x?xf32>",
    """%x = affine.load %a[0, 1] : memref<?x?xf32>
    affine.store %x, %a[1, 2] : memref<?x?xf32>
    return""",
)


def incrementing(element, offset=0, **options):
    """A program that adds 1 to the word at `offset` in the second element of its argument."""
    return function(
        Signature((Region("arg0", element, (None,), **options),), (part(0, offset, "i32"),)),
        "%a: memref<?xi32>",
        """%one = arith.constant 1 : i32
        %x = affine.load %a[1] : memref<?xi32>
        %y = arith.addi %x, %one : i32
        affine.store %y, %a[1] : memref<?xi32>
        return""",
    )
