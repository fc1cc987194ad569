//! The demo's own window: the scenes, the tools, and each scene's controls.

use bevy::{ecs::system::SystemId, prelude::*};
use bevy_stampede::panel::{
    bevy_egui::{EguiContexts, EguiPrimaryContextPass, egui},
    color,
};
use clap::ValueEnum;

use crate::{
    brush::{Brush, Tool},
    camera::Lens,
    scenes::Scene,
};

/// The system that adds the open scene's controls to the window.
#[derive(Resource, Default)]
pub struct Controls(Vec<(Scene, SystemId<InMut<'static, egui::Ui>>)>);

/// Words that stand in the world, above a point.
#[derive(Component)]
pub struct Caption {
    pub at: Vec2,
    pub text: String,
    pub color: Color,
}

pub fn plugin(app: &mut App) {
    app.init_resource::<Controls>().add_systems(EguiPrimaryContextPass, (captions, show));
}

pub fn add_controls<M>(
    app: &mut App,
    scene: Scene,
    controls: impl IntoSystem<InMut<'static, egui::Ui>, (), M> + 'static,
) {
    let system = app.register_system(controls);
    app.world_mut().resource_mut::<Controls>().0.push((scene, system));
}

fn context(mut contexts: EguiContexts) -> Option<egui::Context> {
    contexts.ctx_mut().ok().cloned()
}

fn show(world: &mut World) -> Result {
    let Some(context) = world.run_system_cached(context)? else { return Ok(()) };
    context
        .global_style_mut(|style| style.visuals.widgets.noninteractive.fg_stroke.color = egui::Color32::from_gray(205));
    let scene = *world.resource::<State<Scene>>().get();
    let controls = world.resource::<Controls>().0.iter().find(|(own, _)| *own == scene).map(|(_, system)| *system);
    let window = egui::Window::new("bevy_stampede").default_pos([8.0, 8.0]).default_width(220.0).resizable(false).show(
        &context,
        |ui| {
            ui.set_width(220.0);
            ui.spacing_mut().slider_width = 90.0;
            world.run_system_cached_with(choose_scene, &mut *ui)?;
            ui.separator();
            controls.map(|system| world.run_system_with(system, &mut *ui)).transpose()?;
            ui.separator();
            Ok(world.run_system_cached_with(choose_tool, ui)?)
        },
    );
    window.and_then(|window| window.inner).unwrap_or(Ok(()))
}

fn choose_scene(InMut(ui): InMut<egui::Ui>, scene: Res<State<Scene>>, mut next: ResMut<NextState<Scene>>) {
    egui::Grid::new("scenes").min_col_width(68.0).show(ui, |ui| {
        for row in Scene::value_variants().chunks(3) {
            for choice in row {
                if ui.selectable_label(scene.get() == choice, format!("{choice:?}")).clicked() {
                    next.set(*choice);
                }
            }
            ui.end_row();
        }
    });
    let (story, hint) = scene.words();
    ui.separator();
    ui.label(story);
    ui.colored_label(color(bevy_stampede::overlay::palette::YELLOW), hint);
}

fn choose_tool(InMut(ui): InMut<egui::Ui>, mut brush: ResMut<Brush>) {
    ui.horizontal(|ui| {
        for (tool, name) in
            [(Tool::Point, "Point"), (Tool::Landfill, "Landfill"), (Tool::Water, "Water"), (Tool::Wall, "Wall")]
        {
            ui.selectable_value(&mut brush.tool, tool, name);
        }
    });
    ui.add(egui::Slider::new(&mut brush.radius, 0..=16).text("brush radius"));
    ui.weak("Right-drag or WASD pans; wheel zooms.");
}

fn captions(mut contexts: EguiContexts, lens: Res<Lens>, captions: Query<&Caption>) {
    let Ok(context) = contexts.ctx_mut() else { return };
    let painter = context.layer_painter(egui::LayerId::background());
    for caption in &captions {
        let text = painter.layout_no_wrap(caption.text.clone(), egui::FontId::proportional(14.0), color(caption.color));
        let rect = egui::Align2::CENTER_BOTTOM
            .anchor_size(lens.pixel(caption.at).to_array().into(), text.size())
            .translate(egui::vec2(0.0, -6.0));
        painter.rect_filled(rect.expand(4.0), 4.0, egui::Color32::from_black_alpha(190));
        painter.galley(rect.min, text, egui::Color32::WHITE);
    }
}
