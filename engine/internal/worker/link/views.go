package link

import "github.com/tailgate-sql/tailgate/internal/sessions/upkeep"

// ViewQuestion is a worker's call of its upkeep.Keeper, or of an upkeep.Run. The worker numbers its runs.
type ViewQuestion interface{ isAboutViews() }

type (
	// AdmitView is Keeper.Admit. Its answer may have an Error.
	AdmitView struct{ View upkeep.View }
	// ReportViews is Keeper.Report.
	ReportViews struct{ All []upkeep.View }
	// PermitRun is Keeper.Start without its first BeginWork. Its answer has an Error or an Owner,
	// and then Yes stands for the Owner's MayUseTopic.
	PermitRun struct {
		Run  uint64
		View upkeep.View
	}
	// RunMayUseTopic calls that function.
	RunMayUseTopic struct {
		Run            uint64
		Cluster, Topic string
		Write          bool
	}
	// BeginWork is Run.BeginWork. Its answer is Yes unless the run has ended.
	BeginWork struct{ Run uint64 }
	// EndWork is Run.EndWork.
	EndWork struct {
		Run         uint64
		HasAdvanced bool
	}
	// CloseRun is Run.Close.
	CloseRun struct{ Run uint64 }
)

func (AdmitView) isAboutViews()      {}
func (ReportViews) isAboutViews()    {}
func (PermitRun) isAboutViews()      {}
func (RunMayUseTopic) isAboutViews() {}
func (BeginWork) isAboutViews()      {}
func (EndWork) isAboutViews()        {}
func (CloseRun) isAboutViews()       {}

// RightsChanged is the server's message that a run has ended with upkeep.ErrRightsChanged.
type RightsChanged struct{ Run uint64 }
