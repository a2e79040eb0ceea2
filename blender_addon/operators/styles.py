"""Training a style on the meshes of a collection."""

from typing import ClassVar

import bpy
from bpy.props import BoolProperty, FloatProperty, StringProperty

from ..core.errors import InputError
from ..core.messages import Message
from ..core.scene import Scene
from ..link import jobs, preferences
from ..scene import reading
from .running import JobOperator


def _arrive(answer: Message) -> jobs.Steps:
    if preferences.running:  # Its own next word on its state may come after a script has asked for the list.
        preferences.running.state = answer.fields
    yield


class TrainStyle(JobOperator, bpy.types.Operator):
    """Teach the model the look of a collection's meshes. Training the same name again goes on where it stopped"""

    bl_idname = "roomwright.train_style"
    bl_label = "Train Style"
    bl_options: ClassVar = set()

    collection: StringProperty(name="Collection", description="Its visible meshes are learned. Empty: the active one")
    name: StringProperty(name="Name", description="What the style list calls it. Empty: the collection's name")
    furniture: BoolProperty(
        name="Furniture", description="Each object is one piece, named by its kind and facing its -Y"
    )
    minutes: FloatProperty(name="Minutes", description="How long to train", default=15, min=0.01)
    voxel: FloatProperty(
        name="Voxel (m)", description="The finest detail of a free-form style. 0: found from the meshes", min=0
    )

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        self.wait, self.collection = False, self.collection or context.collection.name
        return context.window_manager.invoke_props_dialog(self)

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.use_property_split = True
        self.layout.prop_search(self, "collection", bpy.data, "collections")
        for name in ("name", "furniture", "minutes") + ("voxel",) * (not self.furniture):
            self.layout.prop(self, name)

    def job(self, context: bpy.types.Context) -> jobs.Job:
        collections = {each.name: each for each in (context.scene.collection, *bpy.data.collections)}
        if not (collection := collections.get(self.collection or context.collection.name)):
            raise InputError(f"There is no collection '{self.collection}'. Choose one from the list.")
        members = set(collection.all_objects) & set(reading.visible())
        if not (parts := reading.geometry(members.__contains__).parts):
            raise InputError(f"'{collection.name}' holds no visible mesh. Choose another collection.")
        fields = {"name": self.name or collection.name, "minutes": self.minutes, "furniture": self.furniture}
        return jobs.Job(
            Message("train", fields=fields | {"voxel": self.voxel or None}, scene=Scene(parts=parts)), _arrive
        )


classes = (TrainStyle,)
