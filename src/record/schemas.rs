//! The JSON Schema of each JSON topic.
//!
//! Foxglove rejects a schema with a list of types or with an array of arrays. So an unset field is
//! omitted instead of null, and a nested array is only described.

use serde_json::{Map, Value as Json, json};

/// Returns the name and the text of the schema of `topic`, or `None` if it is not a JSON topic.
pub(super) fn create_schema(topic: &str) -> Option<(String, String)> {
    let end_fields = "exit_code:integer verdict:string outcome:string reason:string node:integer \
                      seconds:number";
    let (name, mut schema) = match topic {
        "/outline" => {
            let node = "parent:integer name:string type:string place:string scope:integer";
            let node = describe(create_object(node), "`ports` has pairs of a name and a text.");
            let remapping = create_object("name:string scope:integer key:string");
            let scope = add_field(
                create_object("autoremap:integer"),
                "remappings",
                create_array(remapping),
            );
            let fields = "title:string path:string robot:string mission_id:string began:integer previous_file:string";
            let outline = add_field(create_object(fields), "nodes", create_array(node));
            ("Outline", add_field(outline, "scopes", create_array(scope)))
        }
        "/setup" => {
            let fields = "release:string steady_nanos:integer seed:string places:string";
            let files = create_array(create_object("name:string text:string include:integer"));
            let setup = add_field(create_object(fields), "files", files);
            ("Setup", describe(setup, "The other fields are maps, which only a replay reads."))
        }
        "/summary" => {
            let summary =
                add_field(create_object("span_millis:integer[]"), "end", create_object(end_fields));
            ("Summary", describe(summary, "`nodes` maps a node's index to its runs."))
        }
        "/node_end" => {
            let fields = "node:integer state:string seconds:number reason:string code:integer \
                          message:string origin:boolean running:integer[]";
            let timeout = create_object("seconds:number used_seconds:number");
            let values = create_array(create_object("name:string value:string"));
            let end = add_field(create_object(fields), "timeout", timeout);
            ("NodeEnd", add_field(end, "values", values))
        }
        "/state" => ("State", create_object("state:string")),
        "/clock" => ("Clock", create_object("seconds:number simulated:boolean")),
        "/node" => ("Node", create_object("node:integer state:string")),
        "/countdown" => ("Countdown", create_object("node:integer span:number[]")),
        "/blackboard" => ("Blackboard", create_object("scope:integer key:string value:string")),
        "/pose" => ("Pose", create_object("x:number y:number yaw:number")),
        "/route" => ("Route", describe(create_object(""), "`points` has pairs of x and y.")),
        "/goal" => ("Goal", create_object("id:string action:string phase:string")),
        "/stop" => ("Stop", create_object("confirmed:boolean")),
        "/log" => ("Log", create_object("level:string text:string")),
        "/map" => ("Map", create_object("origin:number[] resolution:number png:string")),
        "/end" => ("End", create_object(end_fields)),
        _ => return None,
    };
    if !matches!(topic, "/outline" | "/setup" | "/summary") {
        schema = add_field(schema, "kind", json!({"type": "string"}));
    }
    Some((format!("navtree.{name}"), schema.to_string()))
}

/// Creates an object's schema from `fields`, each written as `name:type` or `name:type[]`.
fn create_object(fields: &str) -> Json {
    let fields = fields.split_whitespace().filter_map(|field| field.split_once(':'));
    let properties = fields.map(|(name, type_name)| {
        let schema = match type_name.strip_suffix("[]") {
            Some(item_type) => create_array(json!({"type": item_type})),
            None => json!({"type": type_name}),
        };
        (name.to_owned(), schema)
    });
    json!({"type": "object", "properties": Map::from_iter(properties)})
}

fn create_array(items: Json) -> Json {
    json!({"type": "array", "items": items})
}

fn add_field(mut object: Json, name: &str, schema: Json) -> Json {
    object["properties"][name] = schema;
    object
}

fn describe(mut schema: Json, description: &str) -> Json {
    schema["description"] = description.into();
    schema
}
