"""Which landmark is which. Left and right are the picture's, and each right side mirrors its left."""

MESH_POINTS = 468

NOSE_TIP = 4
OUTER_EYE_CORNERS = (33, 263)
INNER_EYE_CORNERS = (133, 362)

# The lower lid from the outer corner to the inner one, then the upper lid between them.
LEFT_LIDS = (33, 7, 163, 144, 145, 153, 154, 155, 133, 246, 161, 160, 159, 158, 157, 173)
RIGHT_LIDS = (263, 249, 390, 373, 374, 380, 381, 382, 362, 466, 388, 387, 386, 385, 384, 398)
# The lower edge from the outer end to the inner one, then the upper edge.
LEFT_BROW = (46, 53, 52, 65, 55, 70, 63, 105, 66, 107)
RIGHT_BROW = (276, 283, 282, 295, 285, 300, 293, 334, 296, 336)
# From the left corner, along the upper lip, and back along the lower one.
OUTER_LIPS = (61, 185, 40, 39, 37, 0, 267, 269, 270, 409, 291, 375, 321, 405, 314, 17, 84, 181, 91, 146)
INNER_LIPS = (78, 191, 80, 81, 82, 13, 312, 311, 310, 415, 308, 324, 318, 402, 317, 14, 87, 178, 88, 95)

# The iris network's own opinion of these points follows the mesh, in this order.
REFINED = LEFT_LIDS + LEFT_BROW + RIGHT_LIDS + RIGHT_BROW

# The mesh numbers its middle line and left side first, and then its right side in the order of its left.
_FIRST_RIGHT = 248
_MIDDLE_LINE = (0, 1, 2, 4, 5, 6, *range(8, 20), 94, 151, 152, 164, 168, 175, 195, 197, 199, 200)
_LEFT = [point for point in range(_FIRST_RIGHT) if point not in _MIDDLE_LINE]
MESH_MIRRORS = (
    *(_FIRST_RIGHT + _LEFT.index(point) if point in _LEFT else point for point in range(_FIRST_RIGHT)),
    *_LEFT,
)


def mirror_of(point: int) -> int:
    """Give the mirror image of a point, refined or not. One on the middle line is its own."""
    return MESH_MIRRORS[point] if point < MESH_POINTS else refined(MESH_MIRRORS[REFINED[point - MESH_POINTS]])


def refined(point: int) -> int:
    """Give the index, among a face's points, of the refined version of a lid or brow point."""
    return MESH_POINTS + REFINED.index(point)
