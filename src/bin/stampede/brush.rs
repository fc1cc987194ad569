//! What the left button does: drag a marker, paint, or whatever the scene makes of a click.

use bevy::prelude::*;
use bevy_stampede::prelude::*;

use crate::{
    camera::{self, Lens},
    landscape::ROCK,
};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Tool {
    #[default]
    Point,
    Landfill,
    Water,
    Wall,
}

#[derive(Resource, Default)]
pub struct Brush {
    pub tool: Tool,
    /// In tiles, beyond the one under the cursor.
    pub radius: i32,
    /// Whether the scene builds walls itself, from [`Stroke::Wall`]. If not, they are rock.
    pub builds_walls: bool,
}

/// A marker that can be dragged.
#[derive(Component)]
pub struct Draggable;

/// What the scene may act on.
#[derive(Message, Clone, Copy)]
pub enum Stroke {
    Click(Vec2),
    Wall(IVec2),
    Cleared(IRect),
}

pub fn plugin(app: &mut App) {
    app.init_resource::<Brush>().add_message::<Stroke>().add_systems(Update, apply.after(camera::steer));
}

/// What the button has been doing since it went down.
enum Hold {
    Marker(Entity),
    /// With where the cursor last was.
    Painting(Vec2),
}

fn apply(
    (buttons, lens, brush): (Res<ButtonInput<MouseButton>>, Res<Lens>, Res<Brush>),
    mut hold: Local<Option<Hold>>,
    mut markers: Query<(Entity, &mut Transform), With<Draggable>>,
    mut grid: ResMut<NavGrid>,
    mut strokes: MessageWriter<Stroke>,
) {
    let Some(cursor) = lens.cursor else { return };
    if buttons.just_pressed(MouseButton::Left) {
        let marker =
            markers.iter().find(|(_, marker)| marker.translation.xy().distance(cursor) < (16.0 * lens.scale).max(0.7));
        *hold = marker
            .map(|(marker, _)| Hold::Marker(marker))
            .or((brush.tool != Tool::Point).then_some(Hold::Painting(cursor)));
        if hold.is_none() {
            strokes.write(Stroke::Click(cursor));
        }
    }
    match &mut *hold {
        Some(Hold::Marker(marker)) if grid.is_open(Mover::default(), cursor.floor().as_ivec2()) => {
            if let Ok((_, mut transform)) = markers.get_mut(*marker) {
                transform.set_if_neq(crate::landscape::at(cursor.floor() + 0.5));
            }
        }
        Some(Hold::Painting(last)) => {
            // A quick stroke leaves no gaps.
            let from = std::mem::replace(last, cursor);
            let steps = (from.distance(cursor) * 2.0) as u32 + 1;
            for step in 1..=steps {
                paint(
                    &mut grid,
                    &brush,
                    from.lerp(cursor, step as f32 / steps as f32).floor().as_ivec2(),
                    &mut strokes,
                );
            }
        }
        _ => {}
    }
    hold.take_if(|_| !buttons.pressed(MouseButton::Left));
}

fn paint(grid: &mut NavGrid, brush: &Brush, tile: IVec2, strokes: &mut MessageWriter<Stroke>) {
    if grid.terrain(tile) == Terrain::VOID {
        return;
    }
    // It stops at the edge of the world.
    let reach = |step: IVec2| {
        step * (1..=brush.radius).take_while(|n| grid.terrain(tile + step * *n) != Terrain::VOID).count() as i32
    };
    let area =
        IRect { min: tile + reach(IVec2::NEG_X) + reach(IVec2::NEG_Y), max: tile + reach(IVec2::X) + reach(IVec2::Y) };
    if brush.tool == Tool::Wall && brush.builds_walls {
        strokes.write(Stroke::Wall(tile));
        return;
    }
    let terrain = match brush.tool {
        Tool::Point | Tool::Landfill => Terrain::LAND,
        Tool::Water => Terrain::WATER,
        Tool::Wall => ROCK,
    };
    grid.fill(area, terrain);
    grid.fill_blocked(area, false);
    strokes.write(Stroke::Cleared(area));
}
