package hosted

// LimitBodies lowers a user's share, so that a test need not send 64 MiB.
func (s *Server) LimitBodies(each int64) { s.bodies.Each = each }
